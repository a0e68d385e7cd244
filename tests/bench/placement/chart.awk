# Draws lines of "POLICY PERCENT-ALLOCATED PERCENT-OF-8-GPU-PODS" as two bar charts, in SVG.

function text(x, y, words, attributes) {
    printf "<text x=\"%d\" y=\"%d\" %s>%s</text>\n", x, y, attributes, words
}

function bar(x, row, value, most, label) {
    printf "<rect x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"20\" fill=\"%s\"/>\n", x, 16 + 30 * row,
        230 * value / most, name[row] == "sliceward" ? "#1f6feb" : "#afb8c1"
    text(x + 230 * value / most + 6, 31 + 30 * row, label)
}

{
    name[NR] = $1
    unused[NR] = 100 - $2
    placed[NR] = $3
    if (unused[NR] > most_unused)
        most_unused = unused[NR]
}

END {
    height = 76 + 30 * NR
    printf "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"740\" height=\"%d\"", height
    print " font-family=\"sans-serif\" font-size=\"13\" fill=\"#1f2328\">"
    print "<rect width=\"100%\" height=\"100%\" fill=\"white\"/>"
    text(120, 28, "GPUs left unallocated (less is better)", "font-weight=\"bold\"")
    text(440, 28, "8-GPU pods placed (more is better)", "font-weight=\"bold\"")
    for (row = 1; row <= NR; row++) {
        text(110, 31 + 30 * row, name[row], "text-anchor=\"end\"")
        bar(120, row, unused[row], most_unused + 0.001, sprintf("%.1f %%", unused[row]))
        bar(440, row, placed[row], 100, placed[row] " %")
    }
    text(120, height - 12, "Simulated, with the stock device plugin, once demand equals capacity.", "fill=\"#59636e\"")
    print "</svg>"
}
