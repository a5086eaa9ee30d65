//! What each kernel reaches in the device code as C, and the hash of that.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::PathBuf;

use gpumake_engine::{Digest, Hasher};
use serde::{Deserialize, Serialize};

use super::obstacle::{Obstacle, Result};
use super::skeleton::Skeleton;
use crate::nvcc::device_c::{Declaration, DeviceC, TEMPORARY};

/// How a mangled name starts if it is declared inside a function.
const LOCAL_NAME: &str = "_ZZ";

/// The C writes every constant NaN as such a call, without its sign or its payload.
const NOT_A_NUMBER: &str = "__builtin_nan";

/// The lines of one file that a function came from.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Span {
    pub(super) file: PathBuf,
    pub(super) first: usize,
    pub(super) last: usize,
}

/// All declarations of one name.
#[derive(Default)]
pub(super) struct Entity {
    pub(super) name: String,
    /// Its hash, which leaves out what it uses.
    pub(super) hash: Option<Digest>,
    /// In the order in which it names them.
    uses: Vec<usize>,
    /// Those whose text is in the hash.
    spans: Vec<Span>,
    role: Role,
    /// Whether anything names it without calling it.
    is_named_apart: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Role {
    Kernel,
    Function,
    SharedVariable,
    /// One that outlasts a launch.
    Variable {
        is_const: bool,
    },
    #[default]
    Other,
}

pub(super) struct Fingerprint<'a> {
    pub(super) kernel: &'a str,
    pub(super) hash: Digest,
    /// The kernel and all that it reaches.
    pub(super) entities: Vec<&'a Entity>,
}

/// The device code as a graph.
pub(super) struct DeviceCode(pub(super) Vec<Entity>);

impl DeviceCode {
    pub(super) fn read(device_c: DeviceC<'_>, skeleton: &Skeleton) -> Result<Self> {
        let (mut entities, mut places, mut words) = (Vec::new(), HashMap::new(), Vec::new());
        let is_whole =
            device_c.for_each_declaration(&skeleton.module_id, false, |declaration| {
                if is_empty_pack(&declaration, &places) {
                    return;
                }
                let place = *places.entry(declaration.name.clone()).or_insert_with(|| {
                    entities.push(Entity::default());
                    entities.len() - 1
                });
                if !declaration.is_incomplete_type() {
                    entities[place].add(&declaration, skeleton);
                    words.push((place, declaration.words));
                }
            })?;
        for (place, words) in words {
            let mut seen = HashSet::new();
            for (word, is_called) in words.iter() {
                let Some(&used) = places.get(word) else {
                    continue;
                };
                entities[used].is_named_apart |= !is_called;
                if seen.insert(used) {
                    entities[place].uses.push(used);
                }
            }
        }
        is_whole
            .then_some(Self(entities))
            .ok_or(Obstacle::UnknownCode)
    }

    /// The names of the device variables, in order.
    pub(super) fn variables(&self) -> impl Iterator<Item = &str> {
        self.0.iter().filter_map(Entity::as_variable)
    }

    /// The fingerprint of each kernel, in the skeleton's order.
    pub(super) fn fingerprints(&self, skeleton: &Skeleton) -> Result<Vec<Fingerprint<'_>>> {
        let kernels = (self.0.iter().enumerate()).filter(|(_, it)| it.role == Role::Kernel);
        let mut places = HashMap::<&str, _>::from_iter(kernels.map(|(at, it)| (&*it.name, at)));
        let mut fingerprints = Vec::new();
        for kernel in &skeleton.kernels {
            let place = places.remove(&*kernel.name).ok_or(Obstacle::UnknownCode)?;
            let mut hasher = Hasher::default();
            hasher.add(&kernel.header);
            hasher.add(skeleton.attributes.hash.as_bytes());
            fingerprints.push(Fingerprint {
                kernel: &self.0[place].name,
                entities: self.reach(vec![place], &mut hasher),
                hash: hasher.finish(),
            });
        }
        self.check_variables(&fingerprints, skeleton)?;
        self.check_pointers()?;
        places
            .is_empty()
            .then_some(fingerprints)
            .ok_or(Obstacle::UnknownCode)
    }

    /// All that the `reached` entities reach. The hash has each, and which of the others it uses, so
    /// the names that the front end numbers do not matter.
    fn reach(&self, mut reached: Vec<usize>, hasher: &mut Hasher) -> Vec<&Entity> {
        let mut order = HashMap::<usize, usize>::from_iter(reached.iter().copied().zip(0..));
        let mut next = 0;
        while let Some(entity) = reached.get(next).map(|place| &self.0[*place]) {
            hasher.add(entity.hash.as_ref().map_or(&[][..], |hash| hash.as_bytes()));
            for &used in &entity.uses {
                let position = order.entry(used).or_insert_with(|| {
                    reached.push(used);
                    reached.len() - 1
                });
                hasher.add(position.to_le_bytes());
            }
            next += 1;
        }
        Vec::from_iter(reached.into_iter().map(|place| &self.0[place]))
    }

    /// A variable that the skeleton lacks, such as a function's static one, may be private to the
    /// device code. In a part that only reads it, the optimiser would take it for a constant.
    fn check_variables(&self, kernels: &[Fingerprint<'_>], skeleton: &Skeleton) -> Result<()> {
        let is_public =
            |it: &Entity| skeleton.module.has(&it.name) && !it.name.starts_with(LOCAL_NAME);
        let public = (0..self.0.len()).filter(|at| self.0[*at].as_variable().is_some());
        let public = public.filter(|at| is_public(&self.0[*at])).collect();
        let behind_pointers = self.reach(public, &mut Hasher::default());
        let mut used = HashSet::new();
        let uses = kernels.iter().flat_map(|kernel| &kernel.entities);
        for entity in uses.chain(&behind_pointers) {
            // Parts know a temporary only by its value, so two of those would become one.
            if entity.role == (Role::Variable { is_const: false })
                && !is_public(entity)
                && (!used.insert(&entity.name) || entity.name.starts_with(TEMPORARY))
            {
                return Err(Obstacle::PrivateVariable(entity.name.clone()));
            }
        }
        Ok(())
    }

    /// Through a pointer, a kernel can call a function of another part. The optimiser, which takes
    /// shared variables for private, would see only the function's uses of them or only the kernel's.
    fn check_pointers(&self) -> Result<()> {
        let is_pointed_to = |it: &Entity| it.role == Role::Function && it.is_named_apart;
        let functions = (0..self.0.len()).filter(|at| is_pointed_to(&self.0[*at]));
        let reached = self.reach(functions.collect(), &mut Hasher::default());
        match reached.iter().any(|it| it.role == Role::SharedVariable) {
            true => Err(Obstacle::Addresses),
            false => Ok(()),
        }
    }
}

/// The front end writes some empty parameter packs as variables, of a type that it never declares.
/// They have no storage, and their plain names would be taken for those of other parameters.
fn is_empty_pack(declaration: &Declaration, declared: &HashMap<Vec<u8>, usize>) -> bool {
    let mut words = declaration.words.iter().map(|(word, _)| word);
    (declaration.words).start_with(&["static", "__device__", "__var_used__"])
        && (words.nth(3)).is_some_and(|kind| {
            kind.starts_with(TEMPORARY.as_bytes()) && !declared.contains_key(kind)
        })
}

impl Entity {
    fn add(&mut self, declaration: &Declaration, skeleton: &Skeleton) {
        let words = || declaration.words.iter().map(|(word, _)| word);
        let has = |word: &str| words().any(|it| it == word.as_bytes());
        self.name = String::from_utf8_lossy(&declaration.name).into_owned();
        self.role = match declaration.is_function {
            true if has("__global__") => Role::Kernel,
            true => Role::Function,
            false if has("__shared__") => Role::SharedVariable,
            false if has("__device__") || has("__constant__") => Role::Variable {
                is_const: declaration.is_const,
            },
            false => self.role,
        };
        let mut hasher = Hasher::default();
        self.hash.inspect(|earlier| hasher.add(earlier.as_bytes()));
        hasher.add(&declaration.text);
        hasher.add(&declaration.details);
        if words().any(|word| word.starts_with(NOT_A_NUMBER.as_bytes())) {
            hasher.add(skeleton.source.hash().as_bytes());
        }
        if declaration.is_function && declaration.has_body {
            self.add_spans(declaration, skeleton, &mut hasher);
        }
        self.hash = Some(hasher.finish());
    }

    /// Adds a function's source text, and which of its lines were compiled, where those matter: for
    /// line tables, which have columns, and for a statement's hidden attribute.
    fn add_spans(&mut self, function: &Declaration, skeleton: &Skeleton, hasher: &mut Hasher) {
        let mut files = BTreeMap::<_, Vec<_>>::new();
        for (position, (file, line)) in function.lines.iter().enumerate() {
            files.entry(file).or_default().push((position, *line));
        }
        for (file, lines) in files {
            let (file, numbers) = (skeleton.source.path_of(file), lines.iter().map(|it| it.1));
            let (first, last) = numbers.clone().min().zip(numbers.max()).unwrap_or_default();
            let attributes = &skeleton.attributes;
            if attributes.assumptions.is_any_in(&file, first..=last) {
                hasher.add(skeleton.source.hash().as_bytes());
            }
            if skeleton.records_lines || attributes.all.is_any_in(&file, first..=last) {
                hasher.add(file.as_os_str().as_encoded_bytes());
                hasher.add(skeleton.source.hash_of(&file, first..=last).as_bytes());
                for (position, line) in lines {
                    hasher.add([position.to_le_bytes(), (line - first).to_le_bytes()].concat());
                }
                self.spans.push(Span { file, first, last });
            }
        }
    }

    pub(super) fn as_variable(&self) -> Option<&str> {
        matches!(self.role, Role::Variable { .. }).then_some(&self.name)
    }
}

impl Fingerprint<'_> {
    /// Two kernels with one hash have spans of the same text, in the same order.
    pub(super) fn spans(&self) -> impl Iterator<Item = &Span> {
        self.entities.iter().flat_map(|entity| &entity.spans)
    }
}
