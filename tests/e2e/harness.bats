#!/usr/bin/env bats
# The scripts that run the tests, and the checks that the tests share, fail when they should.

load helper

setup() { cd "$BATS_TEST_TMPDIR" || return; }

# The inner bats must not inherit this one's variables, nor the folder that it adds to the PATH.
run_e2e() { env -i PATH="${PATH#"$BATS_LIBEXEC":}" JOBS=1 SLICEWARD_BUILD="$BUILD" "$ROOT/scripts/run-e2e-tests.sh" "$@" 3>&-; }

# test_file NAME BODY [FIRST-LINE]: writes NAME.bats, which has one test.
test_file() { printf '%s\n' "${3:-}" "@test \"$1\" {" "$2" '}' >"$1.bats"; }

@test "the end-to-end runner runs every file, and fails if any test fails or is skipped" {
    local bad
    test_file good true
    test_file alone true '# bats file_tags=alone'
    run -0 run_e2e good.bats alone.bats
    contains "$output" "ok 1 good"
    contains "$output" "ok 1 alone"

    test_file failing false
    test_file failing-alone false '# bats file_tags=alone'
    test_file skipping skip
    test_file bad-teardown true 'teardown_file() { false; }'
    for bad in failing failing-alone skipping bad-teardown; do
        run -1 run_e2e "$bad.bats" good.bats
        contains "$output" "not ok"
        contains "$output" "ok 1 good"
    done
}

@test "the end-to-end runner refuses a missing file, a folder, a file with no test, and no files" {
    local bad
    test_file good true
    echo '# There is no test here.' >empty.bats
    mkdir folder
    for bad in missing.bats folder empty.bats; do
        run -2 run_e2e good.bats "$bad"
        contains "$output" "$bad"
    done
    run -2 run_e2e
}

# program NAME STATUS LINE...: writes a program that prints those lines, as cmocka would.
program() {
    printf '%s\n' '#!/bin/sh' "cat <<'END'" "${@:3}" END "exit $2" >"$1"
    chmod +x "$1"
}

@test "the unit runner passes only a program that ran tests, and passed them all" {
    local bad
    program good 0 '[  PASSED  ] 10 test(s).'
    run -0 "$ROOT/scripts/run-unit-tests.sh" ./good

    program leaking 99 '[  PASSED  ] 10 test(s).'
    program silent 0
    program empty 0 '[  PASSED  ] 0 test(s).'
    program failing 0 '[  PASSED  ] 9 test(s).' '[  FAILED  ] 1 test(s), listed below:'
    program skipping 0 '[  PASSED  ] 9 test(s).' '[  SKIPPED ] 1 test(s), listed below:'
    for bad in leaking silent empty failing skipping missing; do
        run -1 "$ROOT/scripts/run-unit-tests.sh" "./$bad" ./good
        contains "$output" "$bad failed"
    done
    run -2 "$ROOT/scripts/run-unit-tests.sh"
}

@test "the shared checks fail on the empty output of a command that failed" {
    contains abc b
    run -1 contains abc ""
    lacks abc d
    run -1 lacks abc b
    run -1 lacks "" d
    same abc abc
    run -1 same abc b
    run -1 same "" ""
    prints "" true
    run -1 prints "" false
    run -1 prints "" eval 'false | cat'
    satisfies '. == 1' <<<1
    run ! satisfies '. == 1' <<<2
    run ! satisfies '. == 1' </dev/null

    # shellcheck source=scripts/lib/requests.sh
    source "$ROOT/scripts/lib/requests.sh"
    prints "" surprises <<<'status 200 expected 200'
    mentions 403 surprises <<<'status 403 expected 200'
    mentions "no request" surprises </dev/null
}

@test "a sanitizer's report counts even if the test ignored the process" {
    local SANITIZER_REPORTS=$BATS_TEST_TMPDIR/report CLUSTER=$BATS_TEST_TMPDIR
    printf '%s\n' '#include <stdlib.h>' \
        'int main(int count, char **words) { int *p = malloc(4); free(p); return count > 1 ? 1 << (count * 32) : *p; }' |
        "${CC:-cc}" -w -fsanitize=address,undefined -fno-sanitize-recover=all -x c -o faulty -
    export ASAN_OPTIONS=${ASAN_OPTIONS/"$BATS_FILE_TMPDIR/sanitizer"/$SANITIZER_REPORTS}
    sanitizers_are_quiet

    ./faulty >/dev/null 2>&1 || true
    run -1 sanitizers_are_quiet
    contains "$output" heap-use-after-free

    rm report.*
    ./faulty shift 2>server.log || true
    run -1 sanitizers_are_quiet
    contains "$output" "runtime error"
}

copy_source() { rm -rf tree && mkdir tree && cp -r "$ROOT"/{shared,certs,webhook,extender,server,cli,scripts} tree; }

# refuses_include FILE INCLUDE WORDS: with that include added to that file, the check fails with those words.
refuses_include() {
    local said
    copy_source
    mkdir -p "tree/$(dirname "$1")"
    echo "#include $2" >>"tree/$1"
    said=$("$ROOT/scripts/check-includes.sh" tree 2>&1) && return 1
    contains "$said" "$3"
}

@test "the check of includes refuses a wrong direction, a circle, impurity and a missing folder" {
    copy_source
    run -0 "$ROOT/scripts/check-includes.sh" tree

    refuses_include shared/model/new.c '"shared/policy/verdict.h"' "may not depend on shared/policy"
    refuses_include shared/engine/usage/new.c '"shared/engine/cost/costs.h"' "may not depend on shared/engine/cost"
    refuses_include webhook/new.c '"extender/filter.h"' "may not depend on extender"
    refuses_include shared/model/pod.c '"shared/model/fit.h"' "in a circle"
    refuses_include shared/policy/new.c '"shared/os/clock.h"' "must stay pure"
    refuses_include shared/policy/new.c '<time.h>' "the pure layers"
    refuses_include shared/model/new.c '"../policy/verdict.h"' "not a path from the root"
    refuses_include shared/new/new.c '"shared/base/buf.h"' "is in no layer"

    copy_source
    rm -r tree/shared/engine/planner
    run -1 "$ROOT/scripts/check-includes.sh" tree
    contains "$output" "shared/engine/planner has no folder"
}

@test "make finds unit and end-to-end tests at any depth" {
    copy_source
    cp -r "$ROOT"/{Makefile,tests} tree
    mkdir -p tree/tests/unit/a/b tree/tests/e2e/a
    touch tree/tests/unit/a/b/moved_test.c tree/tests/e2e/a/moved.bats
    # shellcheck disable=SC2016 # make expands these
    run -0 env -u MAKEFLAGS make -s -C tree --eval 'list: ; @echo $(UNIT_TESTS) $(E2E_TESTS)' list
    contains "$output" "tests/unit/a/b/moved_test "
    contains "$output" "tests/e2e/a/moved.bats"
}
