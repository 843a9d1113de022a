// Just enough of CUDA to run the kernels' own source on a CPU, for the stand-in's RawKernel.
//
// Each thread of a block is a coroutine, which runs until __syncthreads() and then gives way to the next. Even blocks
// take their threads in rising order and odd blocks in falling order, so a missing barrier gives a wrong number.
#define _XOPEN_SOURCE 700
#include <math.h>
#include <string.h>
#include <ucontext.h>

#include <functional>
#include <string>
#include <utility>

#define __global__
#define __device__
#define __shared__ static

static struct { unsigned x; } threadIdx, blockIdx;
static float __int_as_float(int bits) { float value; memcpy(&value, &bits, 4); return value; }

struct Thread { ucontext_t context; bool finished; char stack[1 << 15]; };
static Thread threads[1024];
static ucontext_t scheduler;
static std::function<void()> body;

static void __syncthreads() { swapcontext(&threads[threadIdx.x].context, &scheduler); }
static void run_thread() { body(); threads[threadIdx.x].finished = true; }

// False if some threads wait at a barrier that others have left without reaching.
static bool run_block(unsigned count) {
    for (unsigned t = 0; t < count; t++) {
        ucontext_t& context = threads[t].context;
        getcontext(&context);
        context.uc_stack.ss_sp = threads[t].stack, context.uc_stack.ss_size = sizeof threads[t].stack;
        context.uc_link = &scheduler, threads[t].finished = false;
        makecontext(&context, run_thread, 0);
    }
    unsigned finished = 0;
    while (!finished)
        for (unsigned turn = 0; turn < count; turn++) {
            threadIdx.x = blockIdx.x % 2 ? count - 1 - turn : turn;
            swapcontext(&scheduler, &threads[threadIdx.x].context);
            finished += threads[threadIdx.x].finished;
        }
    return finished == count;
}

// As in cuLaunchKernel, `arguments` holds the address of each argument.
template <typename... Types, size_t... places>
void call(void (*kernel)(Types...), void** arguments, std::index_sequence<places...>) {
    kernel(*static_cast<Types*>(arguments[places])...);
}

template <typename... Types>
bool launch(void (*kernel)(Types...), unsigned blocks, unsigned count, void** arguments) {
    body = [=] { call(kernel, arguments, std::index_sequence_for<Types...>()); };
    for (blockIdx.x = 0; blockIdx.x < blocks; blockIdx.x++)
        if (!run_block(count)) return false;
    return true;
}

// The kernel's parameters by NumPy's names, so that the stand-in can check what CuPy would pass unchecked.
static std::string name_of(float) { return "float32 "; }
static std::string name_of(long long) { return "int64 "; }
template <typename Type>
std::string name_of(const Type*) { return "*" + name_of(Type()); }

template <typename... Types>
const char* signature(void (*)(Types...)) {
    static const std::string names = (name_of(Types()) + ...);
    return names.c_str();
}
