# Usage: awk -v cells=CELLS -f check.awk LOG. Holds the flame's peak temperature, in kelvin, to what it must be.

BEGIN {
    # By cells and step, from a one-rank run. Other rank counts differ only within the linear solvers' tolerance.
    known[40, 5] = 2977.1
    known[120, 10] = 3032.25
    known[120, 40] = 3103.64
}

function fail(why) {
    print "at step " step " the peak temperature is " peak " K, " why
    failed = 1
    exit 1
}

$1 == "min/max(T)" {
    step++
    peak = $4
    if (peak !~ /^[0-9.]+$/)
        fail("which is no number")
    if ((cells, step) in known && (peak - known[cells, step]) ^ 2 > 0.5 ^ 2)
        fail("not " known[cells, step] " K")
}

# At any size: the air starts at 2000 K, so only a flame is hotter, and burning all its oxygen gives less than 4200 K.
END {
    if (!failed && !(peak > 2100 && peak < 4200))
        fail("which is not a flame's")
}
