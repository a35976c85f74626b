// Sends the running Residuum a console event as Windows does: on a new thread in that process. The last
// digit of the command line is the event's number. Closing the console (2) also ends the process, once
// the handler returns or after 5 s. This is built without a C library, which Zig would first have to compile.

typedef void *Handle;
Handle FindWindowA(const char *class, const char *title);
unsigned GetWindowThreadProcessId(Handle window, unsigned *process);
Handle OpenProcess(unsigned access, int inherit, unsigned id);
Handle GetModuleHandleA(const char *name);
void *GetProcAddress(Handle module, const char *name);
Handle CreateRemoteThread(Handle process, void *security, long long stack, void *start, long long argument,
                          unsigned flags, unsigned *id);
unsigned WaitForSingleObject(Handle object, unsigned milliseconds);
int TerminateProcess(Handle process, unsigned status);
const char *GetCommandLineA(void);
void ExitProcess(unsigned status);

enum { ALL_ACCESS = 0x1FFFFF, CLOSE_EVENT = 2 };

void mainCRTStartup(void) {
    unsigned id = 0, event = 0;
    for (const char *at = GetCommandLineA(); *at; at++)
        if (*at >= '0' && *at <= '9') event = *at - '0';
    GetWindowThreadProcessId(FindWindowA("Residuum", 0), &id);
    Handle process = OpenProcess(ALL_ACCESS, 0, id);
    void *routine = GetProcAddress(GetModuleHandleA("kernelbase"), "CtrlRoutine");
    Handle thread = process && routine ? CreateRemoteThread(process, 0, 0, routine, event, 0, 0) : 0;
    if (thread && event == CLOSE_EVENT) {
        WaitForSingleObject(thread, 5000);
        if (WaitForSingleObject(process, 200)) TerminateProcess(process, 1);
    }
    ExitProcess(!thread);
}
