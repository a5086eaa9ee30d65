/* Runs the shell scripts $BEFORE, $INSTEAD and $AFTER within the program called $HOOKED; see harness.rs. */
#define _GNU_SOURCE
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static int count;
static char** arguments;

/* gpumake's questions to a tool, and the preprocessor, are no real runs. */
static int is_real_run(void) {
    const char* hooked = getenv("HOOKED");
    for (int index = 1; index < count; index++) {
        if (!strcmp(arguments[index], "/dev/null") || !strcmp(arguments[index], "-E")) return 0;
    }
    return count > 2 && hooked && !strcmp(hooked, program_invocation_short_name);
}

/* Tells whether the script ran. One that fails ends the program. */
static int run(const char* script) {
    if (!script || !is_real_run()) return 0;
    fflush(NULL);
    int status;
    pid_t shell = fork();
    if (!shell) {
        char** line = calloc(count + 4, sizeof *line);
        line[0] = "sh", line[1] = "-c", line[2] = (char*)script;
        memcpy(line + 3, arguments, count * sizeof *line);
        unsetenv("LD_PRELOAD");
        execv("/bin/sh", line);
    }
    if (waitpid(shell, &status, 0) < 0 || status) _exit(1);
    return 1;
}

__attribute__((constructor)) static void before(int argc, char** argv) {
    count = argc;
    arguments = calloc(argc, sizeof *arguments);
    for (int index = 0; index < argc; index++) arguments[index] = strdup(argv[index]);
    run(getenv("BEFORE"));
    if (run(getenv("INSTEAD"))) _exit(0);
}

__attribute__((destructor)) static void after(void) { run(getenv("AFTER")); }
