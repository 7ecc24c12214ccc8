# Usage: awk -v steps=STEPS -v blocks=BLOCKS -f check.awk count.txt field.txt kinetic.txt
# Holds the diagnostics of langmuir.inputs to the physics. Their first column is the step, and the third the total.

function fail(why) {
    print why
    exit 1
}

function near(value, expected, tolerance) {
    return (value - expected) ^ 2 <= tolerance ^ 2
}

# Only finite numbers are kept, since awks differ on how NaN compares.
$3 ~ /^[0-9]\.[0-9]+e[-+][0-9]+$/ { total[FILENAME, $1] = $3 + 0 }

END {
    interval = 8
    if (steps < interval)
        fail("the first diagnostics come after " interval " steps: set at least that many")
    # n m c^2 <u^2> / 2 times a block's volume, in joules, less 0.02% for relativity.
    energy = 3.2604e-6 * blocks
    for (step = 0; step <= steps; step += interval) {
        if (!(("count.txt", step) in total && ("field.txt", step) in total && ("kinetic.txt", step) in total))
            fail("step " step " lacks a diagnostic")
        if (total["count.txt", step] != 8 * 24 ^ 3 * blocks)
            fail("step " step " has the wrong number of particles")
        if (!near((total["field.txt", step] + total["kinetic.txt", step]) / energy, 1, 0.005))
            fail("step " step " has the wrong total energy")
        # A step is 0.1 radians of the plasma frequency, which this grid lowers by 0.6%.
        phase = 0.1 * step
        if (!near(total["field.txt", step] / energy, sin(phase) ^ 2, 0.005 + 0.01 * phase))
            fail("at step " step " the field does not oscillate at the plasma frequency")
    }
}
