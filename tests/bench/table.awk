# run.sh's rows as Markdown: work, what was real, unit, our median, least and greatest, the peer's name and its three.
function number(x) { return sprintf(x >= 100 ? "%.0f" : x >= 10 ? "%.1f" : x >= 1 ? "%.2f" : "%.3f", x) }
function figure(at) { return number($at) " " $3 ($(at + 1) == $(at + 2) ? "" : " (" number($(at + 1)) " to " number($(at + 2)) ")") }

BEGIN { print "| Work | Run on | nvtranscode | Beside | Ratio |\n|---|---|---|---|---|" }
{
    ratio = $7 == "" || $3 == "dB" || $3 == "%" ? "" : sprintf("%.2f", $4 / $8)
    print "| " $1 " | " $2 " | " figure(4) " | " ($7 == "" ? "" : $7 ": " figure(8)) " | " ratio " |"
}
