# The efforts part's efforts.txt as SVG. A row is a name, frames a second, and percent more bits than x264 medium.
function x(speed) { return 70 + 700 * log(speed / 40) / log(6000 / 40) }
function y(bits) { return 330 - 270 * (bits + 20) / 80 }

BEGIN {
    print "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"820\" height=\"385\" font-family=\"sans-serif\" font-size=\"13\">"
    print "<rect width=\"100%\" height=\"100%\" fill=\"white\"/>"
    print "<text x=\"10\" y=\"24\" font-size=\"15\" font-weight=\"bold\">More bits than x264 medium at equal PSNR, against frames a second</text>"
    print "<text x=\"10\" y=\"42\"><tspan fill=\"#1f6fb2\">● the CUDA encoder's efforts</tspan> <tspan fill=\"#b26a00\">● x264's presets, on all cores</tspan></text>"
    for (bits = -20; bits <= 60; bits += 10)
        printf "<path d=\"M70 %.0fH770\" stroke=\"#ddd\"/><text x=\"62\" y=\"%.0f\" text-anchor=\"end\">%+d%%</text>\n", y(bits), y(bits) + 4, bits
    for (i = split("50 100 200 500 1000 2000 5000", speeds, " "); i > 0; i--)
        printf "<path d=\"M%.0f 60V330\" stroke=\"#ddd\"/><text x=\"%.0f\" y=\"350\" text-anchor=\"middle\">%d</text>\n", x(speeds[i]), x(speeds[i]), speeds[i]
}
{
    colour = sub(/^effort/, "", $1) ? "#1f6fb2" : "#b26a00"
    at = y($3 > 60 ? 60 : $3)
    printf "<circle cx=\"%.0f\" cy=\"%.0f\" r=\"4\" fill=\"%s\"/>", x($2), at, colour
    printf "<text x=\"%.0f\" y=\"%.0f\" fill=\"%s\">%s</text>\n", x($2) + 6, at + 15, colour, $1 ($3 > 60 ? sprintf(" (%+d%%)", $3) : "")
}
END { print "</svg>" }
