// case: Compares addresses of library functions taken in code, in data, inside the library and by dlsym.
// flags: -lcase -fno-plt
// calls: lib_double=3 lib_address=2
// library: yes
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>
#define FN __attribute__((noinline, used))
int lib_double(int);
void* lib_address(int which);

#ifdef CASE_LIBRARY
FN int lib_double(int x) { return 2 * x; }
FN void* lib_address(int which) { return which ? (void*)getppid : (void*)lib_double; }
#else
static void* volatile in_data[] = {(void*)lib_double, (void*)getppid};

int main(void) {
    const char* names[] = {"lib_double", "getppid"};
    void* volatile in_code[2];
    in_code[0] = (void*)lib_double;
    in_code[1] = (void*)getppid;
    int sum = lib_double(1) + (getppid() < 0);
    for (int i = 0; i < 2; i++) {
        void* p = in_code[i];
        printf("%s: data=%d library=%d dlsym=%d\n", names[i], p == in_data[i], p == lib_address(i),
               p == dlsym(RTLD_DEFAULT, names[i]));
    }
    sum += ((int (*)(int))in_code[0])(10) + ((int (*)(int))in_data[0])(100);
    printf("sum=%d\n", sum);
    return 0;
}
#endif
