//! Declaring a struct of views that kernels take as one argument.

/// Declares a `Copy` struct that kernels can take. Its fields are views, `Pod` values, or other such structs.
///
/// The runtime checks and orders each view inside it, as it does a view that is passed alone. The struct has one
/// lifetime, and may have type parameters, which are bound by `Pod`.
///
/// ```
/// use warpsmith_simt::{Slice, SliceMut, argument, emulator, kernel, module, thread};
///
/// module!("PTX from warpsmith-build goes here");
///
/// argument! {
///     /// Items, and where each one goes.
///     pub struct Moves<'a, T> {
///         pub items: Slice<'a, T>,
///         pub places: Slice<'a, u32>,
///     }
/// }
///
/// kernel! {
///     fn scatter(moves: Moves<f32>, output: SliceMut<f32>) [max_threads = 32] {
///         let index = thread::index_1d();
///         output.store(moves.places.load(index) as usize, moves.items.load(index));
///     }
/// }
///
/// # fn main() -> Result<(), emulator::Fault> {
/// let moves = Moves { items: Slice::of(&[0.5, 1.5]), places: Slice::of(&[1, 0]) };
/// let mut output = [0.0; 2];
/// let shape = emulator::Shape { blocks: 1, threads: 2, shared_bytes: 0 };
/// emulator::run(scatter(moves, SliceMut::of(&mut output)), shape, 7)?;
/// assert_eq!(output, [1.5, 0.5]);
/// # Ok(()) }
/// ```
#[macro_export]
macro_rules! argument {
    (
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident<$lifetime:lifetime $(, $parameter:ident)*> {
            $($(#[$field_attribute:meta])* $field_visibility:vis $field:ident: $type:ty),+ $(,)?
        }
    ) => {
        $(#[$attribute])*
        #[repr(C)]
        #[derive(Clone, Copy)]
        $visibility struct $name<$lifetime $(, $parameter)*> {
            $($(#[$field_attribute])* $field_visibility $field: $type),+
        }

        // SAFETY: the struct is `#[repr(C)]`, and each field is an argument that reports its own views.
        #[cfg(not(target_arch = "nvptx64"))]
        unsafe impl<$lifetime $(, $parameter: $crate::Pod)*> $crate::Argument for $name<$lifetime $(, $parameter)*> {
            fn spans(&self, report: &mut dyn FnMut($crate::Span)) {
                $($crate::Argument::spans(&self.$field, report);)+
            }
        }
    };
}
