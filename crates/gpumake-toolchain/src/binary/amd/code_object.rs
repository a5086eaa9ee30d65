//! The kernels in a code object, and the resources that they use.
//!
//! The metadata has the compiler's counts. The symbol `NAME` is a kernel's code, and `NAME.kd` is
//! its descriptor: the 64 bytes from which the GPU sets up a launch.

use std::collections::HashMap;

use gpumake_engine::Digest;
use object::elf::{self, FileHeader64, Sym64};
use object::read::elf::{SectionHeader, Sym, SymbolTable};
use object::{LittleEndian as LE, SymbolIndex};

use super::Header;
use super::metadata::{self, KernelMetadata};
use crate::arch::Processor;
use crate::binary::Damage;
use crate::binary::device_elf::Elf;
use crate::binary::fields::{Fields, Unclaimed};

/// The offset of `COMPUTE_PGM_RSRC1` in a kernel descriptor, and two of that register's fields.
const RESOURCES_OFFSET: usize = 48;
const VGPR_BLOCKS_MASK: u32 = 0x3f;
const WGP_MODE: u32 = 1 << 29;

/// The one processor whose AGPRs are a register file of their own.
const SEPARATE_AGPRS: &str = "gfx908";

/// A file of machine code for an AMD GPU.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CodeObject {
    /// Its kernels, in the order of the metadata.
    pub kernels: Vec<Kernel>,
}

/// A kernel's machine code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    /// The name that the runtime knows it by.
    pub symbol: String,
    /// The vector registers that each thread occupies: its VGPRs and AGPRs.
    pub vector_registers: u32,
    /// VGPRs. Beside AGPRs, the count is rounded up to 4, or on gfx908 up to the AGPRs' count.
    pub vgprs: u32,
    /// Accumulation registers, for matrix instructions.
    pub agprs: u32,
    /// Scalar registers for each wavefront.
    pub sgprs: u32,
    /// How many times its code spills a vector register.
    pub vgpr_spills: u32,
    /// How many times its code spills a scalar register.
    pub sgpr_spills: u32,
    /// Scratch memory for each thread, with that of what it calls where this is known.
    pub scratch_bytes: u64,
    /// Whether it may need more scratch memory, for recursion, indirect calls or `alloca`.
    pub dynamic_stack: bool,
    /// Static LDS for each block.
    pub lds_bytes: u64,
    /// Its arguments, with those that the runtime adds.
    pub argument_bytes: u64,
    /// Threads in a wavefront.
    pub wavefront_size: u32,
    /// The most threads that a block may have.
    pub maximum_threads: u32,
    /// The only number of threads that a block may have, from `reqd_work_group_size`.
    pub required_threads: Option<u32>,
    /// The blocks of vector registers that a launch reserves. The compiler asks for more than the
    /// code uses where it wants to cap occupancy.
    pub vgpr_blocks: u32,
    /// Whether a block may spread over both compute units of a work-group processor.
    pub wgp_mode: bool,
    /// Bytes of instructions, without the functions that it calls.
    pub code_bytes: u64,
    /// A hash of them.
    pub code_hash: Digest,
}

impl Kernel {
    /// The bytes that its spills store: four for each register.
    pub fn spill_store_bytes(&self) -> u64 {
        4 * (u64::from(self.vgpr_spills) + u64::from(self.sgpr_spills))
    }
}

impl CodeObject {
    /// Reads a code object.
    pub fn parse(bytes: &[u8]) -> Result<Self, Damage> {
        let processor = Header::parse(bytes)?.target().map(|id| id.processor);
        let elf = Elf::parse(bytes)?;
        let mut reader = Reader::new(&elf, processor)?;
        let described = metadata::read(&elf)?.into_iter().flat_map(|it| it.kernels);
        let kernels = described.map(|metadata| reader.kernel(&metadata));
        Ok(Self {
            kernels: kernels.collect::<Result<_, _>>()?,
        })
    }
}

/// A code object's symbols, indexed once, since a library's code object can hold thousands of
/// kernels.
struct Reader<'a> {
    elf: &'a Elf<'a>,
    processor: Option<Processor>,
    table: SymbolTable<'a, FileHeader64<LE>>,
    symbols: HashMap<&'a [u8], (SymbolIndex, &'a Sym64<LE>)>,
    /// The hash of each piece of code, by its place: a linker may fold identical kernels into one.
    hashes: HashMap<(*const u8, usize), Digest>,
    unclaimed: Unclaimed,
}

impl<'a> Reader<'a> {
    fn new(elf: &'a Elf<'a>, processor: Option<Processor>) -> Result<Self, Damage> {
        let mut table = elf.sections.symbols(LE, elf.bytes, elf::SHT_SYMTAB)?;
        if table.is_empty() {
            table = elf.sections.symbols(LE, elf.bytes, elf::SHT_DYNSYM)?;
        }
        let mut symbols = HashMap::new();
        for (index, symbol) in table.enumerate().filter(|(_, it)| !it.is_undefined(LE)) {
            symbols.insert(table.symbol_name(LE, symbol)?, (index, symbol));
        }
        Ok(Self {
            elf,
            processor,
            table,
            symbols,
            hashes: HashMap::new(),
            unclaimed: Unclaimed(elf.bytes.len() as u64),
        })
    }

    fn kernel(&mut self, metadata: &KernelMetadata) -> Result<Kernel, Damage> {
        let descriptor = metadata.descriptor;
        let symbol = descriptor.strip_suffix(".kd").unwrap_or(descriptor);
        let resources = Fields(self.contents(descriptor)?).u32(RESOURCES_OFFSET)?;
        let code = self.contents(symbol)?;
        let shared_agprs = match self.processor {
            Some(processor) if processor.name() == SEPARATE_AGPRS => 0,
            _ => metadata.agprs,
        };
        let required_threads = (metadata.required_threads)
            .map(|dimensions| dimensions.into_iter().fold(1, u32::saturating_mul));
        Ok(Kernel {
            symbol: symbol.to_owned(),
            vector_registers: metadata.vector_registers,
            vgprs: metadata.vector_registers.saturating_sub(shared_agprs),
            agprs: metadata.agprs,
            sgprs: metadata.sgprs,
            vgpr_spills: metadata.vgpr_spills,
            sgpr_spills: metadata.sgpr_spills,
            scratch_bytes: metadata.scratch_bytes,
            dynamic_stack: metadata.dynamic_stack,
            lds_bytes: metadata.lds_bytes,
            argument_bytes: metadata.argument_bytes,
            wavefront_size: metadata.wavefront_size,
            maximum_threads: metadata.maximum_threads,
            // All zeros stand for no requirement.
            required_threads: required_threads.filter(|&threads| threads > 0),
            vgpr_blocks: (resources & VGPR_BLOCKS_MASK) + 1,
            wgp_mode: resources & WGP_MODE != 0,
            code_bytes: code.len() as u64,
            code_hash: self.hash(code)?,
        })
    }

    /// The bytes that a symbol names.
    fn contents(&self, name: &str) -> Result<&'a [u8], Damage> {
        let missing = || Damage::new(format!("the metadata names {name:?}, which is not defined"));
        let &(index, symbol) = self.symbols.get(name.as_bytes()).ok_or_else(missing)?;
        let section = self.table.symbol_section(LE, symbol, index)?;
        let section = self.elf.sections.section(section.ok_or_else(missing)?)?;
        let offset = symbol.st_value(LE).wrapping_sub(section.sh_addr(LE));
        let data = Fields(section.data(LE, self.elf.bytes)?);
        data.bytes(offset as usize, symbol.st_size(LE) as usize)
    }

    fn hash(&mut self, code: &[u8]) -> Result<Digest, Damage> {
        let place = (code.as_ptr(), code.len());
        if let Some(&known) = self.hashes.get(&place) {
            return Ok(known);
        }
        self.unclaimed.claim(code.len() as u64)?;
        Ok(*self.hashes.entry(place).or_insert(Digest::of(code)))
    }
}
