//! Reads a cubin's ELF tables, and writes it again with edits that may change its sections' sizes.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use object::elf::{FileHeader64, ProgramHeader64, SectionHeader64};
use object::read::elf::{FileHeader, SectionHeader};
use object::{LittleEndian as LE, U64, pod};

pub(super) const SECTION_HEADER_SIZE: usize = size_of::<SectionHeader64<LE>>();

/// New bytes for a range of the file, which lies within one section or one table of headers.
pub(super) type Edit = (Range<usize>, Vec<u8>);

pub(super) struct Cubin<'a> {
    pub(super) bytes: &'a [u8],
    pub(super) sections: Vec<Section<'a>>,
    /// The tables of section headers and of program headers.
    tables: [Range<usize>; 2],
}

pub(super) struct Section<'a> {
    pub(super) name: &'a str,
    pub(super) header: &'a SectionHeader64<LE>,
    pub(super) header_offset: usize,
    /// Empty if it takes no room in the file.
    pub(super) range: Range<usize>,
}

impl<'a> Cubin<'a> {
    pub(super) fn parse(bytes: &'a [u8]) -> Option<Self> {
        let file = FileHeader64::<LE>::parse(bytes).ok()?;
        let table = file.sections(LE, bytes).ok()?;
        let range = |start: u64, size: usize| start as usize..start as usize + size;
        let tables = [
            range(file.e_shoff(LE), table.len() * SECTION_HEADER_SIZE),
            range(
                file.e_phoff(LE),
                size_of_val(file.program_headers(LE, bytes).ok()?),
            ),
        ];
        let section = |(header, header_offset): (&'a SectionHeader64<LE>, usize)| {
            Some(Section {
                name: str::from_utf8(table.section_name(LE, header).ok()?).ok()?,
                header,
                header_offset,
                range: range(header.sh_offset(LE), header.data(LE, bytes).ok()?.len()),
            })
        };
        let offsets = tables[0].clone().step_by(SECTION_HEADER_SIZE);
        let sections = table.iter().zip(offsets).map(section);
        Some(Self {
            bytes,
            sections: sections.collect::<Option<_>>()?,
            tables,
        })
    }

    /// The file as ptxas would lay it out after the `edits`. `None` if something needs other padding
    /// and was not at the first aligned offset, as CUDA 13.5's tables are not.
    pub(super) fn edited(&self, edits: Vec<Edit>) -> Option<Vec<u8>> {
        let edits = BTreeMap::from_iter(edits.into_iter().map(|it| (it.0.start, it)));
        let (mut bytes, mut moves, mut copied) = (Vec::new(), Moves::default(), 0);
        for (old, alignment) in self.blocks() {
            // Several sections can have the same bytes.
            if old.start < copied {
                moves.0.contains_key(&(old.start, old.end)).then_some(())?;
                continue;
            }
            if bytes.len() % alignment == copied % alignment {
                bytes.extend(&self.bytes[copied..old.start]);
            } else if old.start == copied.next_multiple_of(alignment) {
                bytes.resize(bytes.len().next_multiple_of(alignment), 0);
            } else {
                return None;
            }
            let start = bytes.len();
            copied = old.start;
            for (_, (range, new)) in edits.range(old.clone()) {
                bytes.extend(self.bytes.get(copied..range.start)?.iter().chain(new));
                copied = range.end;
            }
            bytes.extend(self.bytes.get(copied..old.end)?);
            copied = old.end;
            moves.0.insert((old.start, old.end), start..bytes.len());
        }
        self.update_offsets(&mut bytes, &moves)?;
        (copied == self.bytes.len()).then_some(bytes)
    }

    /// The sections and tables with their alignments, in the file's order.
    fn blocks(&self) -> Vec<(Range<usize>, usize)> {
        let sections = self.sections.iter().map(|section| {
            let alignment = section.header.sh_addralign(LE).max(1) as usize;
            (section.range.clone(), alignment)
        });
        let mut blocks = Vec::from_iter(sections.chain(self.tables.clone().map(|it| (it, 8))));
        blocks.sort_by_key(|(range, _)| (range.start, range.end));
        blocks
    }

    fn update_offsets(&self, bytes: &mut [u8], moves: &Moves) -> Option<()> {
        let set = |field: &mut U64<LE>, value: usize| field.set(LE, value as u64);
        let [sections, segments] = self.tables.each_ref().map(|table| moves.of(table));
        let (file, _) = pod::from_bytes_mut::<FileHeader64<LE>>(bytes).ok()?;
        set(&mut file.e_shoff, sections.start);
        set(&mut file.e_phoff, segments.start);

        let headers = pod::slice_from_all_bytes_mut::<SectionHeader64<LE>>(&mut bytes[sections]);
        for (header, old) in headers.ok()?.iter_mut().zip(&self.sections) {
            let new = moves.of(&old.range);
            set(&mut header.sh_offset, new.start);
            if !old.range.is_empty() {
                set(&mut header.sh_size, new.len());
            }
        }
        let headers = pod::slice_from_all_bytes_mut::<ProgramHeader64<LE>>(&mut bytes[segments]);
        for header in headers.ok()? {
            let [start, size, in_memory] =
                [header.p_offset, header.p_filesz, header.p_memsz].map(|it| it.get(LE) as usize);
            let new = moves.around(start..start + size)?;
            set(&mut header.p_offset, new.start);
            set(&mut header.p_filesz, new.len());
            set(&mut header.p_memsz, in_memory + new.len() - size);
        }
        Some(())
    }
}

/// Where each section or table now is, by its old start and end.
#[derive(Default)]
struct Moves(BTreeMap<(usize, usize), Range<usize>>);

impl Moves {
    fn of(&self, old: &Range<usize>) -> Range<usize> {
        self.0[&(old.start, old.end)].clone()
    }

    /// The new range of a segment. `None` if an empty section at its edge leaves that open.
    fn around(&self, old: Range<usize>) -> Option<Range<usize>> {
        let within = (self.0.range((old.start, 0)..)).filter(|((_, end), _)| *end <= old.end);
        let only =
            |offsets: BTreeSet<usize>| offsets.first().copied().filter(|_| offsets.len() == 1);
        let first = within.clone().filter(|((start, _), _)| *start == old.start);
        let last = within.filter(|((_, end), _)| *end == old.end);
        let start = only(first.map(|(_, new)| new.start).collect())?;
        Some(start..only(last.map(|(_, new)| new.end).collect())?)
    }
}
