#include "daemon/signals.h"

#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

static sigset_t caught;
static int descriptor;

static void block(void) {
    sigemptyset(&caught);
    sigaddset(&caught, SIGTERM);
    sigaddset(&caught, SIGINT);
    sigaddset(&caught, SIGHUP);
    pthread_sigmask(SIG_BLOCK, &caught, NULL);
}

/* A thread inherits its maker's mask, and OpenBLAS starts threads before main runs. The functions
 * in this section run earlier still, before any library's constructor. */
__attribute__((section(".preinit_array"), used)) static void (*const block_at_start)(void) = block;

void signals_unblock(void) {
    pthread_sigmask(SIG_UNBLOCK, &caught, NULL);
}

bool signals_catch(struct error *error) {
    descriptor = signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
    if (descriptor < 0)
        return fail(error, ERROR_INTERNAL, "cannot take signals: %m");
    /* These become errors from the call that caused them. */
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    return true;
}

int signals_descriptor(void) {
    return descriptor;
}

int signals_take(void) {
    struct signalfd_siginfo taken;
    return read(descriptor, &taken, sizeof taken) == sizeof taken ? (int)taken.ssi_signo : 0;
}
