/* Usage: calls COMMAND...  Counts its main thread's system calls, and those that copy across processes. */
#define _GNU_SOURCE
#include <signal.h>
#include <stdio.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    long calls = 0, copies = 0, signal = 0;
    int status;
    pid_t child = fork();
    if (child == 0) {
        if (argc > 1 && ptrace(PTRACE_TRACEME, 0, 0, 0) == 0)
            execvp(argv[1], argv + 1);
        _exit(127);
    }
    waitpid(child, &status, 0);
    ptrace(PTRACE_SETOPTIONS, child, 0, PTRACE_O_TRACESYSGOOD);
    while (WIFSTOPPED(status) && ptrace(PTRACE_SYSCALL, child, 0, signal) == 0 && waitpid(child, &status, 0) > 0) {
        struct __ptrace_syscall_info call;
        signal = WIFSTOPPED(status) && WSTOPSIG(status) != (SIGTRAP | 0x80) ? WSTOPSIG(status) : 0;
        if (ptrace(PTRACE_GET_SYSCALL_INFO, child, sizeof call, &call) > 0 && call.op == PTRACE_SYSCALL_INFO_ENTRY) {
            calls++;
            copies += call.entry.nr == SYS_process_vm_readv || call.entry.nr == SYS_process_vm_writev;
        }
    }
    fprintf(stderr, "calls=%ld copies=%ld\n", calls, copies);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 1;
}
