//! The kernels in a cubin, with their parameters and the resources that they use.
//!
//! Each function has a section of code. Its attributes, shared memory and constants are further
//! sections whose `sh_info` names that one. Registers and stack sizes are in one `.nv.info` for
//! the whole file, by symbol.

use std::collections::{HashMap, HashSet};

use gpumake_engine::Digest;
use object::elf::{self, FileHeader64, Sym64};
use object::read::elf::{SectionHeader, Sym, SymbolTable};
use object::{LittleEndian as LE, SectionIndex, SymbolIndex};

use super::attributes::{self, Attributes};
use super::device_elf::{Elf, Section};
use super::fields::{Fields, Unclaimed};
use super::{Damage, Spills, spills};
use crate::Version;
use crate::arch::Arch;

/// Marks a symbol as a kernel, in `st_other`.
const ENTRY: u8 = 0x10;

/// From sm_90, linked code counts the driver's own shared memory as part of a kernel's.
const RESERVED_SHARED_BYTES: u64 = 1024;

/// The stack size that is recorded for a kernel that recurses or calls out of its file.
const UNKNOWN_STACK: u32 = u32::MAX;

/// A file of machine code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Cubin {
    /// The architecture that it runs on.
    pub arch: Arch,
    /// The version of the toolkit that compiled it, if a function's attributes record that.
    pub toolkit: Option<Version>,
    /// Bytes of `__constant__` variables, which all its kernels share.
    pub constant_bytes: u64,
    /// Its kernels, in the order of their symbols.
    pub kernels: Vec<Kernel>,
}

/// A kernel's machine code.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Kernel {
    /// The name that the driver knows it by.
    pub symbol: String,
    /// Its parameters, in order.
    pub parameters: Vec<Parameter>,
    /// Registers for each thread.
    pub registers: u32,
    /// Its own spills, as `ptxas -v` prints them.
    pub spills: Spills,
    /// The spills of the functions that it calls.
    pub callee_spills: Spills,
    /// Stack for each thread, with that of what it calls where this is known.
    pub stack_bytes: u64,
    /// Static shared memory for each block, as `ptxas -v` and the driver count it.
    pub shared_bytes: u64,
    /// The driver's own shared memory, which `cuobjdump` adds to the above.
    pub reserved_shared_bytes: u64,
    /// Constant memory of its own: parameters, the driver's data and literals.
    pub constant_bytes: u64,
    /// Bytes of instructions.
    pub code_bytes: u64,
    /// A hash of them.
    pub code_hash: Option<Digest>,
    /// Named barriers.
    pub barriers: u32,
    /// The largest block dimensions that it allows, from `__launch_bounds__`.
    pub maximum_threads: Option<[u32; 3]>,
    /// The only block dimensions that it allows, from PTX's `.reqntid`.
    pub required_threads: Option<[u32; 3]>,
}

/// A parameter's offset and size in a kernel's buffer of arguments.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Parameter {
    /// Bytes from the buffer's start.
    pub offset: u32,
    /// Its size in bytes.
    pub size: u32,
}

impl Kernel {
    /// The most threads that a block may have, if the kernel states it.
    pub fn launch_bound(&self) -> Option<u32> {
        let dimensions = self.required_threads.or(self.maximum_threads)?;
        Some(dimensions.into_iter().fold(1, u32::saturating_mul))
    }
}

impl Cubin {
    /// Reads a cubin.
    pub fn parse(bytes: &[u8]) -> Result<Self, Damage> {
        let reader = Reader::new(Elf::parse_cubin(bytes)?)?;
        let entries = reader.symbols.enumerate().filter(|(_, symbol)| {
            symbol.st_type() == elf::STT_FUNC
                && symbol.st_other() & ENTRY != 0
                && !symbol.is_undefined(LE)
        });
        let mut unclaimed = Unclaimed(bytes.len() as u64);
        let kernels = entries.map(|(index, symbol)| {
            let kernel = reader.kernel(index, symbol)?;
            unclaimed.claim((kernel.symbol.len() + size_of_val(&*kernel.parameters)) as u64)?;
            unclaimed.claim(kernel.code_bytes)?;
            Ok::<_, Damage>(kernel)
        });
        let mut versions = reader.functions.values().map(|function| &function.info);
        let toolkit = versions.find_map(|info| info.number(attributes::TOOLKIT).transpose());
        let variables = reader.elf.sections.section_by_name(LE, b".nv.constant3");
        Ok(Self {
            arch: reader.arch,
            toolkit: toolkit
                .transpose()?
                .map(|both| Version::new(both / 10, both % 10)),
            constant_bytes: variables.map_or(0, |(_, section)| section.sh_size(LE)),
            kernels: kernels.collect::<Result<_, _>>()?,
        })
    }
}

/// What the other sections say about one section of code.
#[derive(Default)]
struct Function<'a> {
    info: Attributes<'a>,
    shared_bytes: u64,
    constant_bytes: u64,
    /// Where the private copies of the functions that it calls start.
    first_callee: Option<u64>,
}

/// A cubin's tables, indexed once, since a library's cubin can hold thousands of kernels.
struct Reader<'a> {
    elf: Elf<'a>,
    arch: Arch,
    symbols: SymbolTable<'a, FileHeader64<LE>>,
    functions: HashMap<SectionIndex, Function<'a>>,
    /// The attributes in the file-wide `.nv.info`, by tag and symbol.
    symbol_attributes: HashMap<(u8, SymbolIndex), u32>,
    calls: HashMap<SymbolIndex, Vec<SymbolIndex>>,
}

impl<'a> Reader<'a> {
    fn new(elf: Elf<'a>) -> Result<Self, Damage> {
        let symbols = elf.sections.symbols(LE, elf.bytes, elf::SHT_SYMTAB)?;
        Ok(Self {
            arch: elf.arch()?,
            functions: functions(&elf, &symbols)?,
            symbol_attributes: symbol_attributes(&elf)?,
            calls: calls(&elf)?,
            symbols,
            elf,
        })
    }

    fn kernel(&self, index: SymbolIndex, symbol: &Sym64<LE>) -> Result<Kernel, Damage> {
        let name = String::from_utf8_lossy(self.symbols.symbol_name(LE, symbol)?);
        let (code, function) = self
            .function(index)?
            .ok_or_else(|| Damage::new(format!("the kernel {name} has no attributes")))?;
        let attribute = |tag| self.symbol_attributes.get(&(tag, index)).copied();
        let stack = attribute(attributes::STACK_SIZE).filter(|&size| size != UNKNOWN_STACK);
        let (spills, private_spills) = self.spills(code, function)?;
        let mut callee_spills = self.linked_spills(index)?;
        callee_spills += private_spills;
        let reserved = if self.arch.capability.number() >= 90 && !self.elf.is_relocatable() {
            function.shared_bytes.min(RESERVED_SHARED_BYTES)
        } else {
            0
        };
        // Older cubins keep registers and barriers in spare bits of the code's section header.
        let old_barriers = (code.sh_flags(LE) >> 20 & 0x1f) as u32;
        let old_registers = code.sh_info(LE) >> 24;
        let info = &function.info;
        Ok(Kernel {
            symbol: name.into_owned(),
            parameters: parameters(info)?,
            registers: attribute(attributes::REGISTERS).unwrap_or(old_registers),
            spills,
            callee_spills,
            stack_bytes: stack
                .or(attribute(attributes::FRAME_SIZE))
                .map_or(0, u64::from),
            shared_bytes: function.shared_bytes - reserved,
            reserved_shared_bytes: reserved,
            constant_bytes: function.constant_bytes,
            code_bytes: code.sh_size(LE),
            code_hash: code.data(LE, self.elf.bytes).ok().map(Digest::of),
            barriers: info.number(attributes::BARRIERS)?.unwrap_or(old_barriers),
            maximum_threads: info.dimensions(attributes::MAXIMUM_THREADS)?,
            required_threads: info.dimensions(attributes::REQUIRED_THREADS)?,
        })
    }

    /// The code of a symbol, if this file defines it.
    fn function(&self, index: SymbolIndex) -> Result<Option<(&Section, &Function<'a>)>, Damage> {
        let symbol = self.symbols.symbol(index)?;
        let Some(section) = self.symbols.symbol_section(LE, symbol, index)? else {
            return Ok(None);
        };
        let code = self.elf.sections.section(section)?;
        Ok(self.functions.get(&section).map(|found| (code, found)))
    }

    fn spills(&self, code: &Section, function: &Function) -> Result<(Spills, Spills), Damage> {
        let boundary = function.first_callee.unwrap_or(u64::MAX);
        let code = code.data(LE, self.elf.bytes)?;
        spills::count(
            &function.info,
            code,
            self.arch.capability.number(),
            boundary,
        )
    }

    /// The spills of the separately compiled functions that a kernel can reach.
    fn linked_spills(&self, kernel: SymbolIndex) -> Result<Spills, Damage> {
        let mut total = Spills::default();
        let (mut pending, mut seen) = (vec![kernel], HashSet::from([kernel]));
        while let Some(caller) = pending.pop() {
            let callees = self.calls.get(&caller).into_iter().flatten();
            for &callee in callees.filter(|&&callee| seen.insert(callee)) {
                pending.push(callee);
                if let Some((code, function)) = self.function(callee)? {
                    let (own, private) = self.spills(code, function)?;
                    total += own;
                    total += private;
                }
            }
        }
        Ok(total)
    }
}

fn functions<'a>(
    elf: &Elf<'a>,
    symbols: &SymbolTable<'a, FileHeader64<LE>>,
) -> Result<HashMap<SectionIndex, Function<'a>>, Damage> {
    let mut functions = HashMap::<_, Function>::new();
    let mut unclaimed = Unclaimed(elf.bytes.len() as u64);
    for section in elf.sections.iter().filter(|it| it.sh_info(LE) != 0) {
        let name = elf.sections.section_name(LE, section)?;
        let owner = SectionIndex(section.sh_info(LE) as usize);
        if name.starts_with(b".nv.info.") {
            unclaimed.claim(section.sh_size(LE))?;
            functions.entry(owner).or_default().info =
                Attributes::parse(section.data(LE, elf.bytes)?)?;
        } else if name.starts_with(b".nv.shared.") {
            functions.entry(owner).or_default().shared_bytes = section.sh_size(LE);
        } else if name.starts_with(b".nv.constant") {
            let bytes = &mut functions.entry(owner).or_default().constant_bytes;
            *bytes = bytes.saturating_add(section.sh_size(LE));
        }
    }
    for (index, symbol) in symbols.enumerate() {
        let start = symbol.st_value(LE);
        if symbol.st_type() == elf::STT_FUNC
            && start > 0
            && let Some(section) = symbols.symbol_section(LE, symbol, index)?
            && let Some(function) = functions.get_mut(&section)
        {
            function.first_callee = Some(function.first_callee.unwrap_or(start).min(start));
        }
    }
    Ok(functions)
}

fn symbol_attributes(elf: &Elf) -> Result<HashMap<(u8, SymbolIndex), u32>, Damage> {
    let info = Attributes::parse(elf.data(".nv.info")?)?;
    let mut symbol_attributes = HashMap::new();
    for tag in [
        attributes::REGISTERS,
        attributes::FRAME_SIZE,
        attributes::STACK_SIZE,
    ] {
        for value in info.all(tag) {
            symbol_attributes.insert((tag, SymbolIndex(value.u32(0)? as usize)), value.u32(4)?);
        }
    }
    Ok(symbol_attributes)
}

/// Direct calls: the pairs of symbols between the call graph's first two markers.
fn calls(elf: &Elf) -> Result<HashMap<SymbolIndex, Vec<SymbolIndex>>, Damage> {
    let mut calls = HashMap::<_, Vec<_>>::new();
    let pairs = Fields(elf.data(".nv.callgraph")?).pairs().skip(1);
    for (caller, callee) in pairs.take_while(|&(caller, _)| caller != 0) {
        let callees = calls.entry(SymbolIndex(caller as usize)).or_default();
        callees.push(SymbolIndex(callee as usize));
    }
    Ok(calls)
}

fn parameters(info: &Attributes) -> Result<Vec<Parameter>, Damage> {
    let mut parameters = Vec::new();
    for (tag, shift) in [
        (attributes::PARAMETER, 18),
        (attributes::LARGE_PARAMETER, 0),
    ] {
        for value in info.all(tag) {
            parameters.push(Parameter {
                offset: value.u16(6)?.into(),
                size: value.u32(8)? >> shift & 0xffff,
            });
        }
    }
    parameters.sort_unstable();
    Ok(parameters)
}
