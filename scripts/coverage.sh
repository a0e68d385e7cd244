#!/usr/bin/env bash
# Usage: coverage.sh BUILD
# Sums up gcov's counts by folder, and writes each file's lines to BUILD/html/.
set -euo pipefail

build=$(realpath "$1")
cd "$(dirname "${BASH_SOURCE[0]}")/.."
mkdir -p "$build/html"
gcovr --root . --exclude tests/ --csv "$build/files.csv" --html-details "$build/html/index.html" "$build"

# The columns: file, lines, lines covered, their share, branches, branches covered.
awk -F , 'NR > 1 {
        split($1, part, "/")
        folder = part[1] (part[3] ? "/" part[2] : "")
        if (!(folder in lines)) order[++count] = folder
        add(folder); add("all")
    }
    function add(name) { lines[name] += $2; run[name] += $3; branches[name] += $5; taken[name] += $6 }
    END {
        order[++count] = "all"
        printf "%-20s %6s %8s %9s %8s\n", "FOLDER", "LINES", "COVERED", "BRANCHES", "COVERED"
        for (i = 1; i <= count; i++) {
            name = order[i]
            printf "%-20s %6d %6.1f %% %9d %6.1f %%\n", name, lines[name], 100 * run[name] / lines[name],
                branches[name], 100 * taken[name] / branches[name]
        }
    }' "$build/files.csv"
echo "Line by line: $1/html/index.html"
