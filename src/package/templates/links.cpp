// Every exported function can be linked, and has an address once the program runs.
#include <cstdio>

@DECLARATIONS@
using Function = void();
static Function* volatile functions[] = {@ADDRESSES@nullptr};

int main() {
    int found = 0;
    while (functions[found] != nullptr) ++found;
    std::printf("%d of @COUNT@ functions\n", found);
    return found == @COUNT@ ? 0 : 1;
}
