# run.sh's rows as SVG: how many times as fast as the peer we are, with the spread of our runs.
function speed(ours) { return $3 == "s" ? $8 / ours : ours / $8 }

($3 == "frames/s" || $3 == "s") && $7 ~ /FFmpeg|GStreamer/ {
    label[++rows] = $1 " (" $7 ")"
    real[rows] = $2 ~ /^real/
    ratio[rows] = speed($4); from[rows] = speed($5); to[rows] = speed($6)
    if (from[rows] > most) most = from[rows]
    if (to[rows] > most) most = to[rows]
}
END {
    left = 470; scale = 300 / (most > 1 ? most : 1); bottom = 56 + 26 * rows
    printf "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"820\" height=\"%d\" font-family=\"sans-serif\" font-size=\"13\">\n", bottom + 30
    print "<rect width=\"100%\" height=\"100%\" fill=\"white\"/>"
    print "<text x=\"10\" y=\"24\" font-size=\"15\" font-weight=\"bold\">Times as fast as the peer</text>"
    print "<text x=\"10\" y=\"42\"><tspan fill=\"#1f6fb2\">■ real hardware, but for NVENC</tspan> <tspan fill=\"#b26a00\">■ simulated</tspan></text>"
    for (i = 1; i <= rows; i++) {
        y = 30 + 26 * i; end = from[i] > to[i] ? from[i] : to[i]
        printf "<text x=\"%d\" y=\"%d\" text-anchor=\"end\">%s</text>\n", left - 8, y + 14, label[i]
        printf "<rect x=\"%d\" y=\"%d\" width=\"%.1f\" height=\"18\" fill=\"%s\"/>\n", left, y, ratio[i] * scale, real[i] ? "#1f6fb2" : "#b26a00"
        printf "<path d=\"M%.1f %dH%.1f\" stroke=\"black\"/>\n", left + from[i] * scale, y + 9, left + to[i] * scale
        printf "<text x=\"%.1f\" y=\"%d\">%.2f</text>\n", left + end * scale + 6, y + 14, ratio[i]
    }
    printf "<path d=\"M%.1f 52V%d\" stroke=\"gray\" stroke-dasharray=\"3\"/>\n", left + scale, bottom
    printf "<text x=\"%.1f\" y=\"%d\" text-anchor=\"middle\" fill=\"gray\">the peer</text>\n</svg>\n", left + scale, bottom + 16
}
