a: &a [x, x]
b: &b [*a, *a]
kind: [*b, *b]
