//! The entry points, by subject. Their names and parameters are HIP's.

#![allow(non_snake_case, unused_parens, clippy::too_many_arguments)]

mod advice;
mod array;
mod batch;
mod capture;
mod context;
mod copy;
mod copy_array;
mod copy_box;
mod copy_rectangle;
mod device;
mod event;
mod fill;
mod function;
mod graph;
mod graph_node;
mod hiprtc;
mod launch;
mod library;
mod memory;
mod module;
mod node_parameters;
mod occupancy;
mod partition;
mod pointer_attribute;
mod pool;
mod registration;
mod stream;
mod texture;
mod texture_reference;
mod virtual_memory;

pub use self::{
    advice::*, array::*, batch::*, capture::*, context::*, copy::*, copy_array::*, copy_box::*, copy_rectangle::*,
    device::*, event::*, fill::*, function::*, graph::*, graph_node::*, hiprtc::*, launch::*, library::*, memory::*,
    module::*, occupancy::*, partition::*, pointer_attribute::*, pool::*, registration::*, stream::*, texture::*,
    texture_reference::*, virtual_memory::*,
};

/// For the functions whose code for a bad argument differs from that of the rest.
trait OrStatus {
    fn or_status(self, status: runtime::Status) -> Self;
}

impl<T> OrStatus for runtime::Result<T> {
    fn or_status(self, status: runtime::Status) -> Self {
        self.map_err(|error| error.with_status(status))
    }
}
