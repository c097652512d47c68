// Leaks 5 vectors of 1,000 bytes. With `--cfg bump`, its global allocator never calls malloc.
use std::alloc::{GlobalAlloc, Layout};
use std::sync::atomic::{AtomicUsize, Ordering};

#[allow(dead_code)]
struct Bump(AtomicUsize);
#[repr(align(4096))]
struct Room([u8; 1 << 20]);
static mut ROOM: Room = Room([0; 1 << 20]);

unsafe impl GlobalAlloc for Bump {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let start = self.0.fetch_add((layout.size() + 127) / 128 * 128, Ordering::Relaxed);
        (std::ptr::addr_of_mut!(ROOM.0) as *mut u8).add(start)
    }
    unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
}

#[cfg(bump)]
#[global_allocator]
static ALLOCATOR: Bump = Bump(AtomicUsize::new(0));

#[inline(never)]
fn planted() {
    for round in 0..20 {
        let mut bytes: Vec<u8> = Vec::with_capacity(300);
        bytes.reserve_exact(1000);
        println!("{:p}", bytes.as_ptr());
        if round % 4 == 0 {
            std::mem::forget(bytes);
        }
    }
}

fn main() {
    println!("starting");
    planted();
}
