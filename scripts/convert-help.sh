#!/usr/bin/env bash
# Prints the man page or a shell's completion, made from --help so that neither can drift from it.
# Usage: scripts/convert-help.sh man|bash|zsh PROGRAM
set -euo pipefail

# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib/common.sh"

program=$2

# In these functions, COMMAND is a whole command line, such as "sliceward report nodes".

help_of() {
    local words
    read -ra words <<<"$1"
    "$program" "${words[@]:1}" --help
}

# section HEADING COMMAND: prints the indented lines under a heading of the help, without their indent.
section() { help_of "$2" | sed -nE "/^($1):\$/,/^[^ ]/s/^  //p"; }

subcommands() { section 'Commands|Reports' "$1" | cut -d ' ' -f 1; }

# all_commands COMMAND: prints it, and then every command below it.
all_commands() {
    local name
    echo "$1"
    for name in $(subcommands "$1"); do all_commands "$1 $name"; done
}

# flags COMMAND: prints lines of LETTER;NAME;VALUE;HELP. In the help, each flag takes two lines.
flags() {
    section Flags "$1" | paste - - | sed -E 's/^((-.), )?(--[a-z-]+) ?([^\t]*)\t +/\2;\3;\4;/' | grep . ||
        die "found no flags in the help of $1"
}

# completion_of VALUE: prints `files`, `none`, or the words to choose from.
completion_of() {
    case $1 in
    *FILE* | *DIR*) echo files ;;
    [[:lower:]]*) echo "${1//|/ }" ;;
    *) echo none ;;
    esac
}

roff() { sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/'/\\\\(aq/g" -e 's/^\./\\\&./'; }

print_man() {
    local command letter name value help
    cat <<ROFF
.TH SLICEWARD 1 "" "$("$program" --version)" "User Commands"
.SH NAME
sliceward \\- make shared NVIDIA GPUs safe on Kubernetes
.SH SYNOPSIS
.B sliceward
.IR COMMAND " [" FLAGS ]
.br
.B kubectl sliceward
.IR COMMAND " [" FLAGS ]
.SH DESCRIPTION
sliceward refuses pods that a shared GPU would hurt, places the rest by measured load, and advises
how to slice each node. Every command but
.B serve
only reads the cluster. Flags may come before or after the command.
.SH COMMANDS
ROFF
    tail -n +2 <<<"$COMMANDS" | while read -r command; do
        printf '.SS "%s"\n' "$(help_of "$command" | sed -n 's/^Usage: //p' | roff)"
        # The summary and the description are all that comes before the first heading.
        help_of "$command" | sed -E '/^[A-Z][a-z]+:$/,$d; /^(Usage: .*)?$/d' | roff
        flags "$command" | roff | while IFS=';' read -r letter name value help; do
            printf '.TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n' "${letter:+$letter, }$name" "$value" "$help"
        done
        printf '.PP\nExamples:\n.IP\n.EX\n%s\n.EE\n' "$(section Examples "$command" | roff)"
    done
    cat <<'ROFF'
.SH ENVIRONMENT
.TP
.B KUBECONFIG
The kubeconfig files to read when there is no \fB\-\-kubeconfig\fR or \fB\-\-snapshot\fR.
.SH "EXIT STATUS"
The status is 1 if check finds a denial, audit a violation or doctor an error.
It is 2 if the command could not do its job, and otherwise 0.
.SH "SEE ALSO"
.BR kubectl (1),
and the manual in the source's \fIdocs\fR folder.
ROFF
}

print_bash() {
    local command letter name value
    cat <<BASH
# Completion for sliceward, generated from its --help.
_sliceward() {
    local current=\$2 previous=\$3 command=sliceward word words
    for word in "\${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        case "\$command \$word" in '${COMMANDS//$'\n'/"' | '"}') command+=" \$word" ;; esac
    done
    # Bash splits --flag=value at the sign.
    [[ \$previous != = ]] || previous=\${COMP_WORDS[COMP_CWORD - 2]}
    case \$command in
BASH
    while read -r command; do
        echo "    '$command') words='$({ subcommands "$command" && flags "$command" | cut -d ';' -f 2; } | xargs)' ;;"
    done <<<"$COMMANDS"
    cat <<'BASH'
    esac
    [[ $command != sliceward ]] || words+=' --version'
    case $command:$previous in
BASH
    # A flag may come before its command, so a pattern also matches while the command is not yet known.
    while read -r command; do
        flags "$command" | while IFS=';' read -r letter name value _; do
            [[ -n $value ]] || continue
            for name in $letter "$name"; do
                echo "    '$command:$name' | '${command% *}:$name') words='$(completion_of "$value")' ;;"
            done
        done
    done <<<"$COMMANDS"
    cat <<'BASH'
    esac
    case $words in
    none) COMPREPLY=() ;;
    files)
        compopt -o filenames 2>/dev/null
        mapfile -t COMPREPLY < <(compgen -f -- "$current")
        ;;
    *) mapfile -t COMPREPLY < <(compgen -W "$words" -- "$current") ;;
    esac
}
complete -F _sliceward sliceward
BASH
}

# Escapes text that goes between single quotes, inside the brackets of a specification.
zsh_text() { sed -e 's/[]:[\\]/\\&/g' -e "s/'/'\\\\''/g"; }

print_zsh() {
    local command letter name value help action
    printf '%s\n' '#compdef sliceward' '# Generated from its --help.' 'local -a commands flags' "case \"sliceward \$words[2] \$words[3] \" in"
    # In reverse, so that "sliceward report nodes" is tried before "sliceward report".
    tail -n +2 <<<"$COMMANDS" | tac | while read -r command; do
        echo "'$command '*) flags=('1:command:' '2::argument:($(subcommands "$(cut -d ' ' -f 1,2 <<<"$command")" | xargs))'"
        flags "$command" | zsh_text | while IFS=';' read -r letter name value help; do
            case $(completion_of "$value") in
            files) action=_files ;;
            none) action= ;;
            *) action="($(completion_of "$value"))" ;;
            esac
            printf "    '*%s[%s]%s'\n" "$name${value:+=}" "$help" "${value:+:$value:$action}"
            [[ -z $letter ]] || printf "    '*%s[%s]%s'\n" "$letter" "$help" "${value:+:$value:$action}"
        done
        echo ") ;;"
    done
    printf 'esac\ncommands=(\n'
    section Commands sliceward | zsh_text | sed -E "s/([^ ]*) +(.*)/    '\\1:\\2'/"
    echo ')'
    echo "if ((CURRENT == 2)); then _describe command commands; else _arguments \$flags; fi"
}

COMMANDS=$(all_commands sliceward)
[[ $COMMANDS != sliceward ]] || die "found no commands in the help of $program"
case $1 in
man | bash | zsh) "print_$1" ;;
*) die "usage: $0 man|bash|zsh PROGRAM" ;;
esac
