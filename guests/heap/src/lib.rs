//! An allocator for a guest, which has one thread and pays fuel for each instruction.
//!
//! A small block comes from a list of freed blocks of its size, or else from the end of a slab.
//! Either takes a few instructions, where Rust's own allocator takes about a hundred. Slabs and
//! large blocks come from that allocator. A freed small block serves only its own size again.
//!
//! After a call, the host restores each page that the call has written to. That is quickest if the
//! pages are few and adjacent, so a call can have one slab for blocks of all sizes.

#![expect(unsafe_code, reason = "an allocator hands out raw memory")]

use std::{
    alloc::{GlobalAlloc, Layout, System},
    cell::Cell,
    ptr::{self, null_mut},
};

/// The sizes of small blocks are multiples of this, and so are their addresses.
const STEP: usize = 8;
/// Enough for a node of a `BTreeMap` of JSON values.
const MAX_SMALL: usize = 512;
const SLAB: Layout = Layout::new::<[u64; 2048]>();
/// 256 KiB. A call that needs more takes far longer than restoring its pages does.
const CALL_SLAB: Layout = Layout::new::<[u64; 32_768]>();

/// Makes a [`Heap`] the allocator of a guest that is built for WebAssembly.
#[macro_export]
macro_rules! install {
    () => {
        #[cfg(all(target_arch = "wasm32", not(target_feature = "atomics")))]
        #[global_allocator]
        static HEAP: $crate::Heap = $crate::Heap::new();
    };
}

/// The allocator.
pub struct Heap {
    /// For each size, the block that was freed last. It starts with the address of the one before.
    freed: [Cell<*mut u8>; MAX_SMALL / STEP],
    /// The unused part of the latest slab.
    next: Cell<*mut u8>,
    left: Cell<usize>,
    /// The call's slab, until the call starts.
    spare: Cell<*mut u8>,
    /// The address and the size of the call's slab. Its large blocks are never used again.
    for_call: Cell<(usize, usize)>,
}

// SAFETY: without atomics, WebAssembly has only one thread.
#[cfg(all(target_arch = "wasm32", not(target_feature = "atomics")))]
unsafe impl Sync for Heap {}

/// The index of a small block's size. An allocator is never asked for no bytes.
fn class(layout: Layout) -> Option<usize> {
    let class = layout.size().wrapping_sub(1) / STEP;
    (class < MAX_SMALL / STEP && layout.align() <= STEP).then_some(class)
}

/// A [`CALL_SLAB`] at the end of memory, or null. Nothing has written there, so it adds nothing to a
/// snapshot.
#[cfg(target_arch = "wasm32")]
fn new_pages() -> *mut u8 {
    const PAGE: usize = 64 << 10;
    let first = std::arch::wasm32::memory_grow(0, CALL_SLAB.size() / PAGE);
    first.checked_mul(PAGE).map_or(null_mut(), ptr::with_exposed_provenance_mut)
}

#[cfg(not(target_arch = "wasm32"))]
fn new_pages() -> *mut u8 {
    // SAFETY: a slab is not empty.
    unsafe { System.alloc(CALL_SLAB) }
}

impl Heap {
    /// A heap without any memory yet.
    #[expect(clippy::new_without_default, reason = "it is only made in a static")]
    pub const fn new() -> Self {
        let freed = [const { Cell::new(null_mut()) }; MAX_SMALL / STEP];
        let (next, spare) = (Cell::new(null_mut()), Cell::new(null_mut()));
        Self { freed, next, left: Cell::new(0), spare, for_call: Cell::new((0, 0)) }
    }

    /// Gives up the small blocks that have been freed, which lie all over memory.
    fn forget_freed(&self) {
        self.freed.iter().for_each(|list| list.set(null_mut()));
    }

    /// Sets a slab aside for a call, which would otherwise have to grow its memory. The call's
    /// arguments take blocks that are freed after this, so those lie close together too.
    pub fn end_load(&self) {
        self.forget_freed();
        self.spare.set(new_pages());
    }

    /// Takes the next blocks of any size from the slab that was set aside, while it has room.
    pub fn start_call(&self) {
        let slab = self.spare.replace(null_mut());
        if !slab.is_null() && self.for_call.get().1 == 0 {
            self.forget_freed();
            self.for_call.set((slab.addr(), CALL_SLAB.size()));
            self.next.set(slab);
            self.left.set(CALL_SLAB.size());
        }
    }

    /// Starts a new slab, and tells whether there was memory for it.
    #[cold]
    fn grow(&self) -> bool {
        // SAFETY: a slab is not empty.
        self.next.set(unsafe { System.alloc(SLAB) });
        self.left.set(if self.next.get().is_null() { 0 } else { SLAB.size() });
        self.left.get() > 0
    }

    /// Takes `size` bytes from the latest slab, which must have them.
    #[inline]
    fn take(&self, size: usize) -> *mut u8 {
        self.left.set(self.left.get() - size);
        self.next.replace(self.next.get().wrapping_add(size))
    }

    fn is_for_call(&self, block: *mut u8) -> bool {
        let (start, size) = self.for_call.get();
        block.addr().wrapping_sub(start) < size
    }

    #[inline(never)]
    fn large_for_call(&self, layout: Layout) -> Option<*mut u8> {
        let padding = self.next.get().addr().wrapping_neg() % layout.align();
        let size = padding + layout.size().next_multiple_of(STEP);
        let fits = self.is_for_call(self.next.get()) && size <= self.left.get();
        fits.then(|| self.take(size).wrapping_add(padding))
    }
}

// SAFETY: only a large block outside the call's slab returns to the system, where it came from. A
// block is cut from a slab once, slabs are never freed, and a block is in a list only while free.
unsafe impl GlobalAlloc for Heap {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let Some(class) = class(layout) else {
            // SAFETY: the caller's promises are passed on.
            return self.large_for_call(layout).unwrap_or_else(|| unsafe { System.alloc(layout) });
        };
        let (freed, size) = (self.freed[class].get(), (class + 1) * STEP);
        if !freed.is_null() {
            // SAFETY: `dealloc` has written an address there.
            self.freed[class].set(unsafe { freed.cast::<*mut u8>().read() });
            return freed;
        }
        if self.left.get() < size && !self.grow() {
            return null_mut();
        }
        self.take(size)
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match class(layout) {
            // SAFETY: the block is unused now, and is large and aligned enough for an address.
            Some(class) => unsafe {
                block.cast::<*mut u8>().write(self.freed[class].replace(block));
            },
            None if self.is_for_call(block) => {}
            // SAFETY: with this layout, it came from there.
            None => unsafe { System.dealloc(block, layout) },
        }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, old: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller promises that `size` is valid for this alignment, and that `block` has
        // the layout `old`. A new block cannot overlap it.
        unsafe {
            let new = Layout::from_size_align_unchecked(size, old.align());
            match (class(old), class(new)) {
                (None, None) if !self.is_for_call(block) => System.realloc(block, old, size),
                (Some(from), Some(to)) if from == to => block,
                _ => {
                    let moved = self.alloc(new);
                    if !moved.is_null() {
                        ptr::copy_nonoverlapping(block, moved, size.min(old.size()));
                        self.dealloc(block, old);
                    }
                    moved
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::slice;

    use super::*;

    #[test]
    fn blocks_are_aligned_and_keep_their_bytes_while_others_come_and_go() {
        let (heap, mut state) = (Heap::new(), 1_u64);
        let mut below = |bound: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 33) as usize % bound
        };
        let mut blocks = [None::<(*mut u8, Layout)>; 256];
        for round in 0..20_000 {
            if round % 5000 == 4999 {
                heap.end_load();
                heap.start_call();
            }
            let (slot, size) = (below(blocks.len()), 1 + below(MAX_SMALL + 100));
            let is_intact = |block, size| {
                unsafe { slice::from_raw_parts(block, size) }.iter().all(|it| *it == slot as u8)
            };
            let (block, align) = match blocks[slot].take() {
                None => {
                    let layout = Layout::from_size_align(size, 1 << below(6)).unwrap();
                    (unsafe { heap.alloc(layout) }, layout.align())
                }
                Some((block, layout)) if below(2) == 0 => {
                    assert!(is_intact(block, layout.size()));
                    unsafe { heap.dealloc(block, layout) };
                    continue;
                }
                Some((block, layout)) => {
                    let moved = unsafe { heap.realloc(block, layout, size) };
                    assert!(is_intact(moved, size.min(layout.size())));
                    (moved, layout.align())
                }
            };
            assert!(block.addr().is_multiple_of(align));
            unsafe { block.write_bytes(slot as u8, size) };
            blocks[slot] = Some((block, Layout::from_size_align(size, align).unwrap()));
        }
    }

    #[test]
    fn the_blocks_of_a_call_are_adjacent_while_its_slab_has_room() {
        let heap = Heap::new();
        let alloc = |size| unsafe { heap.alloc(Layout::from_size_align(size, 8).unwrap()) };
        unsafe { heap.dealloc(alloc(24), Layout::new::<[u64; 3]>()) };
        heap.end_load();
        heap.start_call();
        let [small, large, too_large, last] = [24, 4000, CALL_SLAB.size(), 8].map(alloc);
        assert_eq!([large, last], [24, 4024].map(|offset| small.wrapping_add(offset)));
        assert!(!heap.is_for_call(too_large));
    }

    #[test]
    fn a_freed_block_is_used_again() {
        let (heap, layout) = (Heap::new(), Layout::new::<[u32; 5]>());
        let block = unsafe { heap.alloc(layout) };
        unsafe { heap.dealloc(block, layout) };
        assert_eq!(unsafe { heap.alloc(Layout::new::<[u8; 24]>()) }, block);
    }
}
