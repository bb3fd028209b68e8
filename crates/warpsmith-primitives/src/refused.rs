//! Programs that would reach any address with no `unsafe`, and so must not compile.
//!
//! Stable rustdoc does not check why a program fails. So each has a twin that differs in its last part and must compile.

macro_rules! refused {
    ($($name:ident { $($shared:tt)* } accepts { $($accepted:tt)* } but_not { $($refused:tt)* })+) => {$(
        #[doc = refused!(@ "standalone_crate,no_run", $($shared)* $($accepted)*)]
        #[doc = refused!(@ "compile_fail", $($shared)* $($refused)*)]
        mod $name {}
    )+};
    (@ $mode:literal, $($program:tt)*) => {
        concat!("```", $mode, "\n", stringify!($($program)*), "\nfn main() {}\n```")
    };
}

refused! {
    a_kernel_of_any_name { use warpsmith_simt::Kernel; }
    accepts { fn forge() -> Kernel { unsafe { Kernel::new("copy", &"", 32, 1) } } }
    but_not { fn forge() -> Kernel { Kernel::new("copy", &"", 32, 1) } }

    integers_in_the_place_of_a_view { use warpsmith_simt::{Bound, Call, Kernel}; }
    accepts { fn forge(kernel: Kernel) -> impl Call { unsafe { Bound::new(kernel, [8u64; 2], drop, |a, see| see(a)) } } }
    but_not { fn forge(kernel: Kernel) -> impl Call { Bound::new(kernel, [8u64; 2], drop, |a, see| see(a)) } }

    unsafe_code_in_a_kernels_options {
        #![forbid(unsafe_code)]
        warpsmith_simt::module!("");
    }
    accepts { warpsmith_simt::kernel! { fn idle() [max_threads = 31u32.wrapping_add(1)] {} } }
    but_not { warpsmith_simt::kernel! { fn idle() [max_threads = 31u32.unchecked_add(1)] {} } }

    unsafe_code_in_a_kernels_body {
        use warpsmith_simt::{SliceMut, kernel, module};
        module!("");
    }
    accepts { kernel! { fn set(items: SliceMut<u32>) [max_threads = 1] { items.store(9, 1) } } }
    but_not { kernel! { fn set(items: SliceMut<u32>) [max_threads = 1] { items.store_unchecked(9, 1) } } }

    a_buffer_of_ones_own {
        use warpsmith_runtime::cudarc::driver::{CudaView, DevicePtr};
        use warpsmith_runtime::{Result, Stream};
    }
    accepts { fn read(on: &Stream, items: CudaView<u8>) -> Result<()> { on.borrow_cudarc::<u8, _, _>(&items, |_| Ok(())) } }
    but_not { fn read(on: &Stream, items: impl DevicePtr<u8>) -> Result<()> { on.borrow_cudarc::<u8, _, _>(&items, |_| Ok(())) } }

    cudarcs_buffer_with_other_items {
        use warpsmith_runtime::cudarc::driver::{CudaSlice, DevicePtr};
        use warpsmith_runtime::{Result, Stream};
        fn read<T: bytemuck::Pod>(on: &Stream, items: &Items<T>) -> Result<()> where Items<T>: DevicePtr<T> {
            on.borrow_cudarc::<T, _, _>(items, |_| Ok(()))
        }
    }
    accepts { type Items<T> = CudaSlice<T>; }
    but_not { type Items<T> = CudaSlice<[T; 0]>; }

    a_read_only_view_that_is_written {
        use warpsmith_runtime::cudarc::driver::{self, DevicePtrMut};
        use warpsmith_runtime::{Result, Stream};
        fn write<'a, T: bytemuck::Pod>(on: &Stream, mut items: View<'a, T>) -> Result<()> where View<'a, T>: DevicePtrMut<T> {
            on.borrow_cudarc_mut::<T, _, _>(&mut items, |_| Ok(()))
        }
    }
    accepts { use driver::CudaViewMut as View; }
    but_not { use driver::CudaView as View; }

    a_sort_key_of_ones_own {
        #[repr(C)]
        #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
        struct Own(u32);
    }
    accepts { fn word<K: warpsmith_algorithms::SortKey<Word = u32>>(_: K, _: Own) {} }
    but_not { impl warpsmith_algorithms::SortKey for Own { type Word = u32; } }

    a_word_of_ones_own {
        use std::ops::{BitAnd, BitXor};
        trait Unsealed: bytemuck::Pod + Ord + Into<u64> + BitAnd<Output = Self> + BitXor<Output = Self> {
            const ONES: Self;
            fn truncated(_: u64) -> Self;
            fn spread_sign(self) -> Self;
            fn bits_from(self, _: u32) -> u32;
            fn above(self, _: Self) -> Self;
        }
        #[repr(C)]
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, bytemuck::Pod, bytemuck::Zeroable)]
        struct Own(u32);
        impl From<Own> for u64 { fn from(_: Own) -> u64 { 0 } }
        impl BitAnd for Own { type Output = Own; fn bitand(self, _: Own) -> Own { self } }
        impl BitXor for Own { type Output = Own; fn bitxor(self, _: Own) -> Own { self } }
        impl Word for Own {
            const ONES: Own = Own(0);
            fn truncated(_: u64) -> Own { Own(0) }
            fn spread_sign(self) -> Own { self }
            fn bits_from(self, _: u32) -> u32 { 0 }
            fn above(self, _: Own) -> Own { self }
        }
    }
    accepts { use Unsealed as Word; }
    but_not { use warpsmith_collectives::word::Word; }

    a_radix_pass_of_ones_own { use warpsmith_algorithms::kernels::radix::Permit; }
    accepts { fn forge() -> Permit { unsafe { Permit::new() } } }
    but_not { fn forge() -> Permit { Permit::new() } }

    a_permit_from_zeros { fn forge() -> Forged { bytemuck::Zeroable::zeroed() } }
    accepts { use warpsmith_algorithms::kernels::radix::Digit as Forged; }
    but_not { use warpsmith_algorithms::kernels::radix::Permit as Forged; }

    a_view_that_outlives_its_buffer {}
    accepts { fn keep(buffer: &warpsmith_runtime::Buffer<u8>) -> warpsmith_simt::Slice<'_, u8> { buffer.view() } }
    but_not { fn keep(buffer: &warpsmith_runtime::Buffer<u8>) -> warpsmith_simt::Slice<'static, u8> { buffer.view() } }
}
