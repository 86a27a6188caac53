//! Keeps glibc's allocator from holding memory that is free.

#![allow(unsafe_code)]

/// Left alone, glibc raises this threshold as large blocks are freed, and then keeps their memory. It also grows a
/// thread's heap by a system call for every few pages.
pub fn tune() {
    // SAFETY: it only sets numbers, and no other thread runs yet.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, 1 << 20);
        libc::mallopt(libc::M_TOP_PAD, 16 << 20);
    }
}

/// For a process that lives long. Each thread's heap keeps its padding, whatever is given back.
pub fn be_frugal() {
    // SAFETY: it only sets a number.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::mallopt(libc::M_TOP_PAD, 1 << 19);
    }
}

pub fn give_back() {
    // SAFETY: it takes the allocator's own locks, and touches only free memory.
    #[cfg(target_env = "gnu")]
    unsafe {
        libc::malloc_trim(0);
    }
}
