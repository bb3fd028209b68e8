//! The algorithms that a function can be compiled for, and the kernels of each.

/// Compiles algorithms for a function: `instances!(Compose: Reduce<Affine>, Scan<Affine>);`
///
/// It stands in a kernel crate, which also defines the function's type. Each algorithm is named as the trait of this
/// crate that it implements. A function that holds views is written with `'_`.
#[macro_export]
macro_rules! instances {
    (@ entries $function:ty: $($module:ident::$kernel:ident<$($item:ty),+>),+) => {
        $($crate::simt::instance!($function; $crate::kernels::$module::$kernel<'_, $($item),+>);)+
    };
    (@ $function:ty, Reduce, $t:ty) => {
        $crate::instances!(@ entries $function: reduce::Whole<$t>);
    };
    (@ $function:ty, TransformReduce, $t:ty, $u:ty) => {
        $crate::instances!(@ entries $function: reduce::Mapped<$t, $u>);
    };
    (@ $function:ty, SegmentedReduce, $t:ty) => {
        $crate::instances!(@ entries $function: segmented::Segmented<$t>);
    };
    (@ $function:ty, Scan, $t:ty) => {
        $crate::instances!(@ entries $function: scan::Whole<$t>);
    };
    (@ $function:ty, ByKey, $t:ty) => {
        $crate::instances!(@ entries $function: runs::Runs<$t>);
    };
    (@ $function:ty, ArgMin, $t:ty) => {
        $crate::instances!(@ entries $function: extreme::Least<$t>);
    };
    (@ $function:ty, Select, $t:ty) => {
        $crate::instances!(@ entries $function: select::Filter<$t>);
    };
    (@ $function:ty, Unique, $t:ty) => {
        $crate::instances!(@ entries $function: select::Distinct<$t>);
    };
    (@ $function:ty, SortByKey, $t:ty) => {
        $crate::instances!(@ entries $function: radix::Count<$t>, radix::Pass<$t, ()>);
    };
    (@ $function:ty, TopK, $t:ty) => {
        $crate::instances!(@ entries $function: top::Narrow<$t>);
    };
    (@ $function:ty, Sort, $t:ty) => {
        $crate::instances!(@ entries $function: merge::SortTiles<$t>, merge::Split<$t>, merge::MergeTiles<$t>);
    };
    (@ $function:ty, Search, $t:ty) => {
        $crate::instances!(@ entries $function: map::Search<$t>);
    };
    (@ $function:ty, Transform, $t:ty, $u:ty) => {
        $crate::instances!(@ entries $function: map::Transform<$t, $u>);
    };
    (@ $function:ty, Zip, $t:ty, $u:ty, $v:ty) => {
        $crate::instances!(@ entries $function: map::Zip<$t, $u, $v>);
    };
    (@ $function:ty, Generate, $t:ty) => {
        $crate::instances!(@ entries $function: map::Generate<$t>);
    };
    (@ $function:ty, AdjacentDifference, $t:ty) => {
        $crate::instances!(@ entries $function: map::Adjacent<$t>);
    };
    (@ $function:ty, Histogram, $t:ty) => {
        $crate::instances!(@ entries $function: histogram::Count<$t>);
    };
    (@ $function:ty, $algorithm:ident $(, $item:ty)+) => {
        ::core::compile_error!(::core::concat!("there is no algorithm `", ::core::stringify!($algorithm), "` with that many types"));
    };
    ($function:ty: $($algorithm:ident<$($item:ty),+>),+ $(,)?) => {
        $($crate::instances!(@ $function, $algorithm $(, $item)+);)+
    };
}

#[cfg(not(target_arch = "nvptx64"))]
pub use traits::*;

#[cfg(not(target_arch = "nvptx64"))]
mod traits {
    use bytemuck::Pod;
    use warpsmith_simt::Compiled;

    use crate::kernels::{extreme, histogram, map, merge, radix, reduce, runs, scan, segmented, select, top};
    #[cfg(doc)]
    use crate::{Function, Operator, SortKey};

    macro_rules! algorithms {
        ($($(#[$doc:meta])+ $name:ident<$($item:ident),+> = $($module:ident::$kernel:ident<$($argument:ty),+>),+;)+) => {$(
            $(#[$doc])+
            #[diagnostic::on_unimplemented(
                message = "`{Self}` is not compiled for this algorithm and type of item",
                note = "write it in `gpu!`, or list them with `warpsmith_algorithms::instances!` in its kernel crate"
            )]
            pub trait $name<$($item: Pod),+>: Copy $(+ for<'a> Compiled<$module::$kernel<'a, $($argument),+>>)+ {}

            #[diagnostic::do_not_recommend]
            impl<$($item: Pod,)+ F: Copy $(+ for<'a> Compiled<$module::$kernel<'a, $($argument),+>>)+> $name<$($item),+> for F {}
        )+};
    }

    algorithms! {
        /// For `reduce_with`: an [`Operator<T>`].
        Reduce<T> = reduce::Whole<T>;
        /// For `transform_reduce`: both a [`Function<T>`] that gives `U` and an [`Operator<U>`].
        TransformReduce<T, U> = reduce::Mapped<T, U>;
        /// For `segmented_reduce_with`: an [`Operator<T>`].
        SegmentedReduce<T> = segmented::Segmented<T>;
        /// For `inclusive_scan_with` and `exclusive_scan_with`: an [`Operator<T>`].
        Scan<T> = scan::Whole<T>;
        /// For `reduce_by_key_with`, `scan_by_key_with` and `segmented_scan_with`: an [`Operator<T>`] on the
        /// values.
        ByKey<T> = runs::Runs<T>;
        /// For `arg_min_by`: a [`Function<(T, T)>`] that says whether the first is less.
        ArgMin<T> = extreme::Least<T>;
        /// For `select_if` and `partition_if`: a [`Function<T>`] that gives `bool`.
        Select<T> = select::Filter<T>;
        /// For `unique_by`: a [`Function<(T, T)>`] that says whether two neighbours are equal.
        Unique<T> = select::Distinct<T>;
        /// For `sort_by_key`: a [`Function<T>`] that gives a [`SortKey`].
        SortByKey<T> = radix::Count<T>, radix::Pass<T, ()>;
        /// For `top_k_by_key`: a [`Function<T>`] that gives a [`SortKey`].
        TopK<T> = top::Narrow<T>;
        /// For `sort_by`, `segmented_sort_by` and `merge_by`: a [`Function<(T, T)>`] that says whether the first is
        /// less.
        Sort<T> = merge::SortTiles<T>, merge::Split<T>, merge::MergeTiles<T>;
        /// For `lower_bound_by` and `upper_bound_by`: a [`Function<(T, T)>`] that says whether the first is less.
        Search<T> = map::Search<T>;
        /// For `transform`: a [`Function<T>`] that gives `U`.
        Transform<T, U> = map::Transform<T, U>;
        /// For `zip`: a [`Function<(T, U)>`] that gives `V`.
        Zip<T, U, V> = map::Zip<T, U, V>;
        /// For `generate`: a [`Function<u64>`] that gives the `T` for an index.
        Generate<T> = map::Generate<T>;
        /// For `adjacent_difference_with`: a [`Function<(T, T)>`] that gives `T` for an item and the one before it.
        AdjacentDifference<T> = map::Adjacent<T>;
        /// For `histogram_by`: a [`Function<T>`] that gives an `Option<u32>`, the bin.
        Histogram<T> = histogram::Count<T>;
    }
}
