//! Ending cleanly on Ctrl-C, and when a mapped input is cut short.

use crate::{output, tool};

/// Must run before any other thread starts, since threads inherit the signal mask.
pub fn install() {
    // SAFETY: the set is initialised before use, and the handler is async-signal-safe.
    let interrupts = unsafe {
        libc::signal(libc::SIGBUS, input_shrank as *const () as libc::sighandler_t);
        // A write past `ulimit -f` then fails like one to a full disk.
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        let mut set = std::mem::zeroed();
        libc::sigemptyset(&mut set);
        libc::sigaddset(&mut set, libc::SIGINT);
        libc::sigaddset(&mut set, libc::SIGTERM);
        libc::pthread_sigmask(libc::SIG_BLOCK, &set, std::ptr::null_mut());
        set
    };
    std::thread::spawn(move || {
        let mut signal = 0;
        // SAFETY: both pointers are to locals of this thread.
        unsafe { libc::sigwait(&interrupts, &mut signal) };
        tool::stop_all();
        output::abandon_all();
        // SAFETY: as above. Dying of the signal itself lets a calling shell stop its loop.
        unsafe {
            libc::signal(signal, libc::SIG_DFL);
            libc::pthread_sigmask(libc::SIG_UNBLOCK, &interrupts, std::ptr::null_mut());
            libc::raise(signal);
        }
    });
}

extern "C" fn input_shrank(_: libc::c_int) {
    const MESSAGE: &str = "error: an input was cut short while it was being read\n  \
                           fix: run again once nothing is writing to the inputs\n";
    // SAFETY: `write` and `_exit` are async-signal-safe, and the text is static.
    unsafe {
        libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
        libc::_exit(super::UNUSABLE.into());
    }
}
