#!/usr/bin/env bash
# Prints the man page or a shell's completion, made from --help so that neither can drift from it.
# Usage: scripts/convert-help.sh man|bash|zsh PROGRAM
set -euo pipefail

# shellcheck source=scripts/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/lib/common.sh"

program=$2

# section HEADING [COMMAND]: the indented lines under a heading of the help, without their indent.
section() {
    "$program" "${@:2}" --help | sed -n "/^$1:\$/,/^[^ ]/s/^  //p" | grep . ||
        die "found no \"$1\" in the help of $program ${2:-}"
}

commands() { section Commands | sed -E 's/ +/;/'; }

# flags COMMAND: lines of LETTER;NAME;VALUE;HELP.
flags() { section Flags "$1" | sed -E 's/^((-.), )?(--[a-z-]+) ([^ ]*) +/\2;\3;\4;/'; }

usage() { "$program" "$1" --help | sed -n 's/^Usage: //p'; }

# The words that may follow a command, as in `report workloads|nodes`.
choices() { usage "$1" | sed -nE 's/.* \[?(([a-z]+\|)+[a-z]+).*/\1/p' | tr '|' ' '; }

# completion_of NAME VALUE: `files`, `none`, or the words to choose from.
completion_of() {
    case $1:$2 in
    *:*FILE* | *:*DIR*) echo files ;;
    --output:*) echo table json yaml csv html ;;
    --log-format:*) echo text json ;;
    --status:*) echo idle under-used ok no-data ;;
    *) echo none ;;
    esac
}

roff() { sed -e 's/\\/\\e/g' -e 's/-/\\-/g' -e "s/'/\\\\(aq/g" -e 's/^\./\\\&./'; }

print_man() {
    local command summary letter name value help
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
    while IFS=';' read -r command summary; do
        printf '.SS "%s"\n%s\n' "$(usage "$command" | roff)" "$(roff <<<"$summary")"
        flags "$command" | roff | while IFS=';' read -r letter name value help; do
            printf '.TP\n\\fB%s\\fR \\fI%s\\fR\n%s\n' "${letter:+$letter, }$name" "$value" "$help"
        done
        printf '.PP\nExamples:\n.IP\n.EX\n%s\n.EE\n' "$(section Examples "$command" | roff)"
    done <<<"$COMMANDS"
    cat <<'ROFF'
.SH ENVIRONMENT
.TP
.B KUBECONFIG
The kubeconfig files to read when there is no \fB\-\-kubeconfig\fR or \fB\-\-snapshot\fR.
.SH "EXIT STATUS"
1 for a denial, a breach or an error that was found; 2 if the command could not do its job; else 0.
.SH "SEE ALSO"
.BR kubectl (1),
and the manual in the source's \fIdocs\fR folder.
ROFF
}

print_bash() {
    local command letter name value names
    names=$(cut -d ';' -f 1 <<<"$COMMANDS" | xargs)
    cat <<BASH
# Completion for sliceward, generated from its --help.
_sliceward() {
    local current=\$2 previous=\$3 command='' word words
    for word in "\${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        case \$word in ${names// / | }) command=\${command:-\$word} ;; esac
    done
    # Bash splits --flag=value at the sign.
    [[ \$previous != = ]] || previous=\${COMP_WORDS[COMP_CWORD - 2]}
    case \$command in
BASH
    for command in $names; do
        echo "    $command) words='$({ choices "$command" && flags "$command" | cut -d ';' -f 2; } | xargs)' ;;"
    done
    echo "    *) words='$names --help --version' ;;"
    printf '    esac\n    case %s in\n' "\$previous"
    for command in $names; do flags "$command"; done | sort -u | while IFS=';' read -r letter name value _; do
        [[ -z $value ]] || echo "    ${letter:+$letter | }$name) words='$(completion_of "$name" "$value")' ;;"
    done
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

# Text that is to stand between single quotes, inside the brackets of a specification.
zsh_text() { sed -e 's/[]:[\\]/\\&/g' -e "s/'/'\\\\''/g"; }

print_zsh() {
    local command summary letter name value help action
    printf '%s\n' '#compdef sliceward' '# Generated from its --help.' 'local -a commands flags' "case \$words[2] in"
    while IFS=';' read -r command _; do
        echo "$command) flags=('1:command:' '2::argument:($(choices "$command"))'"
        flags "$command" | zsh_text | while IFS=';' read -r letter name value help; do
            case $(completion_of "$name" "$value") in
            files) action=_files ;;
            none) action= ;;
            *) action="($(completion_of "$name" "$value"))" ;;
            esac
            printf "    '*%s[%s]%s'\n" "$name${value:+=}" "$help" "${value:+:$value:$action}"
            [[ -z $letter ]] || printf "    '*%s[%s]%s'\n" "$letter" "$help" "${value:+:$value:$action}"
        done
        echo ") ;;"
    done <<<"$COMMANDS"
    printf 'esac\ncommands=(\n'
    zsh_text <<<"$COMMANDS" | sed -E "s/([^;]*);(.*)/    '\\1:\\2'/"
    echo ')'
    echo "if ((CURRENT == 2)); then _describe command commands; else _arguments \$flags; fi"
}

COMMANDS=$(commands)
case $1 in
man | bash | zsh) "print_$1" ;;
*) die "usage: $0 man|bash|zsh PROGRAM" ;;
esac
