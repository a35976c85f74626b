// Rust's library takes its random numbers from ProcessPrng, which Windows 10 has and Wine 8.0 lacks.
// This is built without a C library, which Zig would first have to compile.

// RtlGenRandom, by the name that advapi32 exports.
__declspec(dllimport) unsigned char SystemFunction036(void *data, unsigned long length);

__declspec(dllexport) int ProcessPrng(void *data, unsigned long long length) {
    return SystemFunction036(data, (unsigned long)length);
}

int _DllMainCRTStartup(void *module, unsigned long reason, void *reserved) {
    return 1;
}
