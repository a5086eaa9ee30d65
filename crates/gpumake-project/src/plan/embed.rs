//! Plans an embed: a header that only declares arrays, and an object into which the assembler
//! copies their bytes. No C parser sees the bytes, and users of the header are not compiled again
//! when they change.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use gpumake_toolchain::Language;
use gpumake_toolchain::embed::{Array, Arrays, EmbedError, Format, default_prefix};

use super::compile::Surroundings;
use super::{BuildStepId, DeviceCode, Object, Planner, Tool, ToolCall, Work};
use crate::layout::as_argument;
use crate::manifest::Mistake;
use crate::target::{Embed, EmbedFormat, Source, Target, TargetId};

/// The file with an array's bytes, and the step that makes it unless it is the source itself.
type Data = (PathBuf, Option<BuildStepId>);

impl Planner<'_> {
    pub(super) fn embed(&mut self, id: TargetId, embed: &Embed) -> Result<(), Mistake> {
        let target = &self.inputs.targets[id];
        let around = self.surroundings(id);
        let folder = self.inputs.layout.generated(&target.name);
        let header = folder.join(format!("{}.h", target.name));
        let (sources, unbuilt): (Vec<_>, Vec<_>) =
            (target.settings.sources.iter()).partition(|source| self.is_built(source, embed));
        self.plan
            .unbuilt
            .extend(unbuilt.iter().map(|source| source.path.value.clone()));

        let prefix = embed
            .prefix
            .as_ref()
            .map_or_else(|| default_prefix(&header), |prefix| prefix.value.clone());
        let paths: Vec<&Path> = sources.iter().map(|source| source.path.as_path()).collect();
        let arrays = Arrays::new(&prefix, &paths).map_err(|error| blame(&error, target, embed))?;
        let mut data = Vec::new();
        for (array, source) in arrays.iter().zip(sources) {
            data.push((array, self.data(target, embed, &around, source, array)?));
        }
        let owner = format!("{} {}", self.inputs.project, target.name);
        let object = self.assemble(id, &owner, &data);
        let declared = self.add(Work::Write(arrays.declarations(&owner)), header, Vec::new());

        let product = self.product(id);
        product.generated = Some(folder);
        product.ready.push(declared);
        product.objects.push(Object {
            step: object,
            language: Language::C,
            device: DeviceCode::Whole,
        });
        let published = self.publish_generated(id)?;
        self.product(id)
            .goals
            .extend(published.into_iter().chain([object]));
        Ok(())
    }

    fn is_built(&self, source: &Source, embed: &Embed) -> bool {
        compiled_format(embed.format).is_none()
            || self.source_archs(source.own.as_deref()).is_some()
    }

    fn data(
        &mut self,
        target: &Target,
        embed: &Embed,
        around: &Surroundings<'_>,
        source: &Source,
        array: &Array,
    ) -> Result<Data, Mistake> {
        let path = as_argument(&source.path);
        let format = match (compiled_format(embed.format), embed.format) {
            (Some(format), _) => format,
            (None, EmbedFormat::Source) => Format::Source,
            (None, _) => return Ok((path, None)),
        };
        let output = (self.inputs.layout.objects(&target.name)).join(format!(
            "{}.{}",
            array.name(),
            format.extension()
        ));
        let work = if format == Format::Source {
            Work::Inline {
                source: path,
                folders: around.include.iter().cloned().collect(),
            }
        } else {
            let (own, cuda) = (source.own.as_deref(), self.cuda());
            let archs = match (own.and_then(|own| own.archs.as_ref()), &embed.archs) {
                (None, Some(written)) => &cuda.embed_archs[&written.0],
                _ => self.source_archs(own).unwrap_or(&cuda.archs),
            };
            let mode = format
                .nvcc_args(archs)
                .map_err(|error| blame(&error, target, embed))?;
            let compiler = self.cuda_compiler(around, &around.flags_with(own), mode, &output)?;
            Work::Compile {
                compiler: Arc::new(compiler),
                source: path,
            }
        };
        Ok((
            output.clone(),
            Some(self.add(work, output, around.after.clone())),
        ))
    }

    /// Every program and shared library gets its own copy of the arrays, so they are hidden, unless
    /// a library makes them part of its interface.
    fn assemble(&mut self, id: TargetId, owner: &str, data: &[(&Array, Data)]) -> BuildStepId {
        let (targets, toolset) = (self.inputs.targets, self.inputs.toolset);
        let is_public = targets
            .all
            .iter()
            .flat_map(|user| &user.uses)
            .any(|used| used.target == id && used.public);
        let mut text = "\t.section .note.GNU-stack,\"\",%progbits\n".to_owned();
        for (array, (file, _)) in data {
            text += &array.assembly(owner, file);
            if !is_public {
                text += &format!("\t.hidden {0}\n\t.hidden {0}_size\n", array.symbol(owner));
            }
        }
        let name = &targets[id].name;
        let folder = self.inputs.layout.objects(name);
        let (assembly, object) = (
            folder.join(format!("{name}.s")),
            folder.join(format!("{name}.o")),
        );
        let mut call = ToolCall::new(&toolset.c.program);
        call.args(&toolset.c.args)
            .args(["-c"])
            .input(&assembly)
            .args(["-o"])
            .args([&object]);
        call.inputs
            .extend(data.iter().map(|(_, (file, _))| file.clone()));
        let written = self.add(Work::Write(text), assembly, Vec::new());
        let after = data
            .iter()
            .filter_map(|(_, (_, step))| *step)
            .chain([written])
            .collect();
        self.add(Work::Tool(Tool::Assemble, call), object, after)
    }
}

fn compiled_format(format: EmbedFormat) -> Option<Format> {
    match format {
        EmbedFormat::Fatbin => Some(Format::Fatbin),
        EmbedFormat::Ptx => Some(Format::Ptx),
        EmbedFormat::Cubin => Some(Format::Cubin),
        EmbedFormat::OptixIr => Some(Format::OptixIr),
        EmbedFormat::Source | EmbedFormat::Bytes => None,
    }
}

fn blame(error: &EmbedError, target: &Target, embed: &Embed) -> Mistake {
    let offset = match error {
        EmbedError::Clash { second: file, .. } | EmbedError::BadName { file, .. } => {
            let mut paths = target.settings.sources.iter().map(|source| &source.path);
            paths
                .find(|path| path.value == *file)
                .map(|path| path.offset)
        }
        EmbedError::BadPrefix(_) => embed.prefix.as_ref().map(|prefix| prefix.offset),
        _ => embed.archs.as_ref().map(|archs| archs.offset),
    };
    Mistake::new(offset.unwrap_or(target.name.offset), error.to_string())
}
