/* A stand-in for Microsoft's compiler. As cl.exe it runs the clang-cl in Zig's wheel, with the line markers and
   the echo of its source that cl has. As clang.exe it runs that clang as it is. */

#include <stdio.h>
#include <string.h>
#include <windows.h>

/* With -E, cl names its source on standard error. nvcc puts that last, in a response file. */
static void echo_source(char* args) {
    static char text[1 << 15];
    char* named = strstr(args, "@\"");
    if (named && sscanf(named, "@\"%4000[^\"]", text) == 1) {
        FILE* file = fopen(text, "r");
        text[file ? fread(text, 1, sizeof text - 1, file) : 0] = 0;
        args = text;
    }
    char* last = NULL;
    if (strstr(args, " -nologo -E "))
        for (char* part = strtok(args, " \"/\\\n"); part; part = strtok(NULL, " \"/\\\n")) last = part;
    if (last) fprintf(stderr, "%s\n", last);
    fflush(stderr);
}

int main(void) {
    static char own[MAX_PATH], line[1 << 15];
    GetModuleFileNameA(NULL, own, sizeof own);
    char* name = strrchr(own, '\\');
    *name++ = 0;
    char* args = GetCommandLineA();
    for (int quoted = 0; *args && (quoted || *args != ' '); ++args) quoted ^= *args == '"';
    /* gpumake takes a program for a wrapper if it starts another to answer this. */
    if (strstr(args, "-### -E -x c")) return 0;
    const char* mode = stricmp(name, "cl.exe") ? "" :
        " --driver-mode=cl -fms-compatibility-version=19.44 /showFilenames /Brepro"
        " -Qunused-arguments -Xclang -fuse-line-directives";
    snprintf(line, sizeof line, "\"%s\\zig.exe\" clang%s%s", own, mode, args);
    echo_source(strdup(args));
    STARTUPINFOA start = {sizeof start};
    PROCESS_INFORMATION child;
    DWORD status = 2;
    if (CreateProcessA(NULL, line, NULL, NULL, TRUE, 0, NULL, NULL, &start, &child)) {
        WaitForSingleObject(child.hProcess, INFINITE);
        GetExitCodeProcess(child.hProcess, &status);
    }
    return status;
}
