//! The variables and parameters that the debug information of GPU code declares.

use std::collections::{BTreeMap, BTreeSet};

use gimli::{AttributeValue, DebuggingInformationEntry, Operation, UnitOffset, UnitRef, constants as dw};

use crate::dwarf::Section;
use crate::{Shape, Variable, Variables, span};

/// Types and references that nest deeper are taken for damaged.
const DEEPEST: usize = 32;
/// DWARF's number for `s0`, and for LDS as an address space.
const FIRST_SGPR: u16 = 32;
const LDS_SPACE: u64 = 2;

type Entry = DebuggingInformationEntry<Section>;
/// A unit's number, and an entry's offset in it.
pub(crate) type EntryId = (usize, usize);

#[derive(Default)]
pub struct Declarations {
    /// By the address of their code.
    pub functions: BTreeMap<u64, FunctionScope>,
    /// By address.
    pub(crate) globals: BTreeMap<u64, Variable>,
    /// The `__shared__` variables, which have no addresses, each with the function that declares it if that is known.
    pub(crate) shared: Vec<(Option<EntryId>, Variable)>,
}

#[derive(Default)]
pub struct FunctionScope {
    /// `None` stands for a parameter that is no pointer.
    pub parameters: Vec<Option<Pointer>>,
    /// Their addresses count from the frame's base.
    pub stack: Variables,
    /// The scalar register that holds that base.
    pub frame_register: Option<u8>,
    /// The function itself and those that were inlined into it.
    pub(crate) origins: BTreeSet<EntryId>,
}

pub struct Pointer {
    pub name: String,
    pub element_bytes: u64,
}

/// An entry whose children are being read.
#[derive(Clone, Default)]
struct Scope {
    /// The function whose source this is, with its name.
    origin: Option<(EntryId, String)>,
    /// The address of the function whose code this is.
    code: Option<u64>,
    is_function_itself: bool,
}

enum Location {
    Global(u64),
    Shared,
    Frame(u64),
}

impl Declarations {
    pub(crate) fn read(dwarf: &gimli::Dwarf<Section>) -> Self {
        let (mut all, mut headers) = (Self::default(), dwarf.units());
        let units = std::iter::from_fn(|| dwarf.unit(headers.next().ok()??).ok());
        units.enumerate().for_each(|(number, unit)| all.read_unit(number, Unit(unit.unit_ref(dwarf))));
        all.functions.values_mut().for_each(|it| it.stack.0.sort_by_key(|variable| variable.addresses.start));
        all
    }

    fn read_unit(&mut self, number: usize, unit: Unit<'_>) {
        let (mut entries, mut scopes) = (unit.0.entries(), Vec::<Scope>::new());
        while let Ok(Some(entry)) = entries.next_dfs() {
            scopes.truncate(entry.depth().max(0) as usize);
            let outer = scopes.last().cloned().unwrap_or_default();
            let mut scope = Scope { is_function_itself: false, ..outer.clone() };
            match entry.tag() {
                dw::DW_TAG_subprogram | dw::DW_TAG_inlined_subroutine => {
                    let origin = unit.reference(entry, dw::DW_AT_abstract_origin).unwrap_or_else(|| entry.clone());
                    let name = unit.text(entry, dw::DW_AT_linkage_name).or_else(|| unit.text(entry, dw::DW_AT_name));
                    scope.origin = name.map(|name| ((number, origin.offset().0), name));
                    if entry.tag() == dw::DW_TAG_subprogram {
                        let start = entry.attr_value(dw::DW_AT_low_pc).and_then(|it| unit.0.attr_address(it).ok()?);
                        (scope.code, scope.is_function_itself) = (start, true);
                    }
                    if let Some(code) = scope.code {
                        let function = self.functions.entry(code).or_default();
                        function.origins.insert((number, origin.offset().0));
                        function.frame_register = function.frame_register.or_else(|| unit.frame_register(entry));
                    }
                }
                dw::DW_TAG_formal_parameter if outer.is_function_itself => {
                    let function = outer.code.and_then(|code| self.functions.get_mut(&code));
                    function.into_iter().for_each(|function| function.parameters.push(unit.pointer(entry)));
                }
                dw::DW_TAG_variable => _ = self.add_variable(unit, entry, outer),
                _ => {}
            }
            scopes.push(scope);
        }
    }

    fn add_variable(&mut self, unit: Unit<'_>, entry: &Entry, scope: Scope) -> Option<()> {
        let (location, name) = (unit.location(entry)?, unit.text(entry, dw::DW_AT_name)?);
        let mut shape = unit.shape(&unit.inherited_reference(entry, dw::DW_AT_type)?, 0).filter(|it| it.bytes() > 0)?;
        shape.alignment = shape.alignment.max(number(entry, dw::DW_AT_alignment).unwrap_or(1));
        let (origin, function) = scope.origin.unzip();
        let at = |start| Variable { addresses: span(start, shape.bytes()), name, function, shape: Some(shape) };
        match location {
            Location::Global(address) => _ = self.globals.insert(address, at(address)),
            Location::Shared => self.shared.push((origin, at(0))),
            Location::Frame(offset) => self.functions.get_mut(&scope.code?)?.stack.0.push(at(offset)),
        }
        Some(())
    }
}

/// Whether the entry of a variable puts it in LDS without saying where.
pub(crate) fn is_shared(unit: UnitRef<'_, Section>, variable: &Entry) -> bool {
    matches!(Unit(unit).location(variable), Some(Location::Shared))
}

fn number(entry: &Entry, name: gimli::DwAt) -> Option<u64> {
    entry.attr(name)?.udata_value()
}

#[derive(Clone, Copy)]
struct Unit<'a>(UnitRef<'a, Section>);

impl Unit<'_> {
    fn entry(self, offset: UnitOffset) -> Option<Entry> {
        self.0.entry(offset).ok()
    }

    fn reference(self, entry: &Entry, name: gimli::DwAt) -> Option<Entry> {
        let AttributeValue::UnitRef(offset) = entry.attr_value(name)? else { return None };
        self.entry(offset)
    }

    /// The entry, or the declaration that it completes, whichever has the attribute.
    fn holder(self, entry: &Entry, name: gimli::DwAt) -> Option<Entry> {
        let declaration = |entry: &Entry| {
            [dw::DW_AT_abstract_origin, dw::DW_AT_specification].into_iter().find_map(|it| self.reference(entry, it))
        };
        std::iter::successors(Some(entry.clone()), declaration).take(DEEPEST).find(|entry| entry.has_attr(name))
    }

    fn inherited_reference(self, entry: &Entry, name: gimli::DwAt) -> Option<Entry> {
        self.reference(&self.holder(entry, name)?, name)
    }

    fn text(self, entry: &Entry, name: gimli::DwAt) -> Option<String> {
        let bytes = self.0.attr_string(self.holder(entry, name)?.attr_value(name)?).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    fn operations(self, entry: &Entry, name: gimli::DwAt) -> Option<Vec<Operation<Section>>> {
        let mut operations = entry.attr(name)?.exprloc_value()?.operations(self.0.encoding());
        Some(std::iter::from_fn(|| operations.next().ok()?).collect())
    }

    fn frame_register(self, function: &Entry) -> Option<u8> {
        let [Operation::Register { register }] = self.operations(function, dw::DW_AT_frame_base)?[..] else {
            return None;
        };
        u8::try_from(register.0.checked_sub(FIRST_SGPR)?).ok().filter(|&index| index < 64)
    }

    fn location(self, variable: &Entry) -> Option<Location> {
        use Operation::{Address, AddressIndex, Deref, FrameOffset, Swap, UnsignedConstant};
        if !variable.has_attr(dw::DW_AT_location) {
            // clang 22 gives a `__shared__` variable no location. It lists the type of a static variable before its
            // line, and that of any other after it.
            let place = |name| variable.attrs().iter().position(|attribute| attribute.name() == name);
            let is_static = place(dw::DW_AT_type)? < place(dw::DW_AT_decl_line)?;
            return (is_static && !variable.has_attr(dw::DW_AT_const_value)).then_some(Location::Shared);
        }
        match self.operations(variable, dw::DW_AT_location)?[..] {
            [FrameOffset { offset }] | [FrameOffset { offset }, UnsignedConstant { .. }, Swap, Deref { .. }] => {
                offset.try_into().ok().map(Location::Frame)
            }
            [_, UnsignedConstant { value: LDS_SPACE }, Swap, Deref { .. }] => Some(Location::Shared),
            [Address { address }, ..] => Some(Location::Global(address)),
            [AddressIndex { index }, ..] => self.0.address(index).ok().map(Location::Global),
            _ => None,
        }
    }

    /// Looks through aliases and qualifiers.
    fn bare_type(self, entry: &Entry) -> Option<Entry> {
        const VEILS: [gimli::DwTag; 4] =
            [dw::DW_TAG_typedef, dw::DW_TAG_const_type, dw::DW_TAG_volatile_type, dw::DW_TAG_restrict_type];
        let types = std::iter::successors(Some(entry.clone()), |entry| self.reference(entry, dw::DW_AT_type));
        types.take(DEEPEST).find(|entry| !VEILS.contains(&entry.tag()))
    }

    fn shape(self, entry: &Entry, depth: usize) -> Option<Shape> {
        let entry = self.bare_type(entry).filter(|_| depth < DEEPEST)?;
        let alignment = number(&entry, dw::DW_AT_alignment).unwrap_or(1);
        let bytes = number(&entry, dw::DW_AT_byte_size).or((entry.tag() == dw::DW_TAG_pointer_type).then_some(8));
        if let Some(element_bytes) = bytes {
            return Some(Shape { element_bytes, extents: Vec::new(), alignment });
        }
        let inner = self.reference(&entry, dw::DW_AT_type).filter(|_| entry.tag() == dw::DW_TAG_array_type)?;
        let (inner, mut extents) = (self.shape(&inner, depth + 1)?, Vec::new());
        let mut children = self.0.entries_at_offset(entry.offset()).ok()?;
        children.next_dfs().ok()?;
        while let Some(range) = children.next_dfs().ok()?.filter(|child| child.depth() > 0) {
            extents.push(number(range, dw::DW_AT_count)?);
        }
        extents.extend(&inner.extents);
        Some(Shape { extents, alignment: alignment.max(inner.alignment), ..inner })
    }

    fn pointer(self, parameter: &Entry) -> Option<Pointer> {
        let pointer = self.bare_type(&self.inherited_reference(parameter, dw::DW_AT_type)?)?;
        let target = self.reference(&pointer, dw::DW_AT_type).filter(|_| pointer.tag() == dw::DW_TAG_pointer_type)?;
        let element_bytes =
            Some(self.shape(&target, 0)?.bytes()).filter(|bytes| (1..=u32::MAX.into()).contains(bytes))?;
        Some(Pointer { name: self.text(parameter, dw::DW_AT_name)?, element_bytes })
    }
}
