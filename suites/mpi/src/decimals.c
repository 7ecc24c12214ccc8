/* Preloaded into OSU, to print its figures with more decimals. It has two compiled in, and one step in a latency of
 * 0.2 us is then 5%: more than most mitigations cost. OSU prints nothing while it is timing.
 */
#undef _FORTIFY_SOURCE
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { DECIMALS = 5 };

int fprintf(FILE *restrict stream, const char *restrict format, ...)
{
    va_list arguments;
    int printed;
    va_start(arguments, format);
    if (stream == stdout && !strcmp(format, "%*.*f")) {
        int width = va_arg(arguments, int);
        (void)va_arg(arguments, int);
        printed = printf("%*.*f", width, DECIMALS, va_arg(arguments, double));
    } else {
        printed = vfprintf(stream, format, arguments);
    }
    va_end(arguments);
    return printed;
}
