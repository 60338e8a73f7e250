//! HIP's C structs and constants, under AMD's names. A pointer is a `u64`, and an enum a `u32`, so that any bytes which a
//! program passes make a valid value. The fields `type` and `fn` are called `kind` and `function`.

#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]

#[rustfmt::skip]
mod generated;

use bytemuck::{Pod, Zeroable};

pub use generated::*;

/// Makes a type plain data, given the sum of the sizes of its fields.
macro_rules! plain_data {
    ($name:ident, $field_bytes:expr) => {
        const _: () = assert!(size_of::<$name>() == $field_bytes);
        // SAFETY: the fields are numbers, or arrays and structs of those.
        unsafe impl bytemuck::Zeroable for $name {}
        // SAFETY: the same, and the assertion shows that there is no padding.
        unsafe impl bytemuck::Pod for $name {}

        impl Default for $name {
            fn default() -> Self {
                bytemuck::Zeroable::zeroed()
            }
        }
    };
}

macro_rules! structs {
    ($($name:ident { $($field:ident: $type:ty,)* })*) => {$(
        #[derive(Clone, Copy, Debug)]
        #[repr(C)]
        pub struct $name {
            $(pub $field: $type,)*
        }

        $crate::plain_data!($name, 0 $(+ size_of::<$type>())*);
    )*};
}

/// A union is its storage, with a function to read each member and one to make it from each.
macro_rules! unions {
    ($($name:ident($storage:ty) { $($member:ident $from:ident: $type:ty,)* })*) => {$(
        #[derive(Clone, Copy, Debug)]
        #[repr(transparent)]
        pub struct $name($storage);

        $crate::plain_data!($name, size_of::<$storage>());

        impl $name {$(
            #[inline]
            pub fn $member(&self) -> $type {
                $crate::member_of(self)
            }

            #[inline]
            pub fn $from(member: $type) -> Self {
                $crate::union_of(member)
            }
        )*}
    )*};
}

/// These structs are three numbers, which the rest of rosehip keeps in an array.
macro_rules! triples {
    ($($name:ident: $element:ty),*) => {$(
        impl $name {
            pub fn of(elements: [$element; 3]) -> Self {
                bytemuck::cast(elements)
            }

            pub fn to_array(self) -> [$element; 3] {
                bytemuck::cast(self)
            }
        }
    )*};
}

use {plain_data, structs, unions};

triples!(dim3: u32, hipExtent: u64, hipOffset3D: u64, hipPos: u64);

fn member_of<Member: Pod>(union: &impl Pod) -> Member {
    bytemuck::pod_read_unaligned(&bytemuck::bytes_of(union)[..size_of::<Member>()])
}

fn union_of<Union: Pod, Member: Pod>(member: Member) -> Union {
    let mut union: Union = Zeroable::zeroed();
    bytemuck::bytes_of_mut(&mut union)[..size_of::<Member>()].copy_from_slice(bytemuck::bytes_of(&member));
    union
}
