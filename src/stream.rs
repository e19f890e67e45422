//! The iterator types that every reader has.

/// Defines a reader's stream twice, as `csv` does: one that borrows the reader and one that owns it.
macro_rules! streams {
    ($reader:ident::$method:ident -> $borrowed:ident, $into:ident -> $owned:ident, $item:ty, $next:ident) => {
        #[doc = concat!("The iterator of [`", stringify!($reader), "::", stringify!($method), "`].")]
        #[must_use = "iterators are lazy and do nothing unless consumed"]
        pub struct $borrowed<'r, R>(&'r mut $reader<R>);

        #[doc = concat!("The iterator of [`", stringify!($reader), "::", stringify!($into), "`].")]
        #[must_use = "iterators are lazy and do nothing unless consumed"]
        pub struct $owned<R>($reader<R>);

        impl<R: std::io::Read> $reader<R> {
            #[doc = concat!("As [`", stringify!($method), "`](Self::", stringify!($method), "), but the iterator owns the reader.")]
            pub fn $into(self) -> $owned<R> {
                $owned(self)
            }
        }

        impl<R> $owned<R> {
            /// Gives the reader back.
            pub fn into_reader(self) -> $reader<R> {
                self.0
            }
        }

        $crate::stream::streams!(@common $reader, $borrowed<'_, R>, $borrowed, $item, $next);
        $crate::stream::streams!(@common $reader, $owned<R>, $owned, $item, $next);
    };
    (@common $reader:ident, $stream:ty, $name:ident, $item:ty, $next:ident) => {
        impl<R> $stream {
            /// The reader beneath the iterator.
            pub fn reader(&self) -> &$reader<R> {
                &self.0
            }
        }

        impl<R: std::io::Read> Iterator for $stream {
            type Item = $crate::error::Result<$item>;

            #[inline(always)]
            fn next(&mut self) -> Option<Self::Item> {
                self.0.$next()
            }
        }

        impl<R: std::io::Read> std::iter::FusedIterator for $stream {}

        $crate::stream::opaque_debug!($stream, $name);
    };
}

/// Implements `Debug` without asking it of the source type `R`.
macro_rules! opaque_debug {
    ($type:ty, $name:ident) => {
        impl<R> std::fmt::Debug for $type {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}

pub(crate) use {opaque_debug, streams};
