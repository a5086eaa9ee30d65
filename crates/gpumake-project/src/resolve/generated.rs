//! Declares embeds and generated files.

use std::path::{Component, Path, PathBuf};

use gpumake_toolchain::Language;

use super::files::tidy;
use super::settings::{Gathering, Wish, check_names};
use super::{Declarations, Declared, archs, choice, heading, template};
use crate::layout::paths_in;
use crate::manifest::{EmbedTable, GenerateTable, Located, Mistake, Scalar, SettingKeys, Text};
use crate::scope::Scope;
use crate::target::{Embed, EmbedFormat, Generate, Kind, Recipe, Settings};

const FORMATS: [(&str, EmbedFormat); 6] = [
    ("fatbin", EmbedFormat::Fatbin),
    ("ptx", EmbedFormat::Ptx),
    ("cubin", EmbedFormat::Cubin),
    ("optix-ir", EmbedFormat::OptixIr),
    ("source", EmbedFormat::Source),
    ("bytes", EmbedFormat::Bytes),
];

impl Declarations<'_> {
    pub(super) fn embeds(&mut self, outer: &Scope<'_>) -> Result<(), Mistake> {
        for table in &self.manifest.embed {
            let check = |scope: &Scope<'_>| check_names(scope, embed_keys(table));
            for (name, scope) in self.instances(outer, &heading!(table, None), check)? {
                let mut gathering = Gathering::new(&scope, self.files);
                gathering.add(embed_keys(table))?;
                let (settings, wishes) = gathering.finish_any();
                let embed = Embed {
                    format: choice(&scope, table.format.as_ref(), FORMATS, "format to embed")?,
                    prefix: table
                        .prefix
                        .as_ref()
                        .map(|prefix| scope.one(prefix))
                        .transpose()?,
                    archs: archs(&scope, table.archs.as_ref())?,
                };
                check_embedded(&name, embed.format, &settings)?;
                self.targets.push(Declared {
                    name,
                    kind: Kind::Embed(embed),
                    settings,
                    wishes,
                    installed: false,
                });
            }
        }
        Ok(())
    }

    pub(super) fn generators(&mut self, outer: &Scope<'_>) -> Result<(), Mistake> {
        for table in &self.manifest.generate {
            let check = |scope: &Scope<'_>| {
                table
                    .inputs
                    .iter()
                    .chain(&table.outputs)
                    .try_for_each(|text| scope.check(text))
            };
            for (name, scope) in self.instances(outer, &heading!(table, None), check)? {
                let generate = self.generate(&name, &scope, table)?;
                self.targets.push(Declared {
                    name,
                    kind: Kind::Generate(generate),
                    settings: Settings::default(),
                    wishes: Vec::new(),
                    installed: false,
                });
            }
        }
        Ok(())
    }

    /// Makes each command whose program is the project's own use that program. If the program is
    /// left out, so is the command: none of that name from `PATH` stands in.
    pub(super) fn tie_generators(&mut self) {
        for target in &mut self.targets {
            if let Kind::Generate(generate) = &target.kind
                && let Some(program) = generate.recipe.program()
                && self.programs.contains(program.as_str())
            {
                target.wishes.push(Wish::needed(program.clone()));
            }
        }
    }

    fn generate(
        &self,
        name: &Text,
        scope: &Scope<'_>,
        table: &GenerateTable,
    ) -> Result<Generate, Mistake> {
        let folder = self.layout.generated(name);
        let written = scope.all(&table.outputs)?;
        let mut outputs = written.iter().map(output).collect::<Result<Vec<_>, _>>()?;
        let recipe = match (&table.command, &table.template) {
            (Some(command), None) => {
                if let Some(name) = table.values.keys().next() {
                    return Err(name.mistake("`values` are for a template, not for a command"));
                }
                let out = Scalar::Text(folder.to_string_lossy().into_owned());
                self.command(&scope.with("out", out), command, &table.inputs)?
            }
            (None, Some(template)) => self.template(scope, table, template, &mut outputs)?,
            _ => {
                return Err(
                    name.mistake(format!("`{name}` needs either a `command` or a `template`"))
                );
            }
        };
        if outputs.is_empty() {
            return Err(name
                .mistake(format!("`{name}` lists no `outputs`"))
                .hint("name each file that the command writes into `${out}`"));
        }
        Ok(Generate {
            folder,
            outputs,
            recipe,
        })
    }

    /// Fills a template in, and names its output if the manifest does not.
    fn template(
        &self,
        scope: &Scope<'_>,
        table: &GenerateTable,
        written: &Text,
        outputs: &mut Vec<Located<PathBuf>>,
    ) -> Result<Recipe, Mistake> {
        if let Some(input) = table.inputs.first() {
            return Err(input.mistake("`inputs` are for a command, not for a template"));
        }
        if let Some(second) = outputs.get(1) {
            return Err(second.mistake("a template gives one file"));
        }
        let path = written.with(self.files.file(&scope.one(written)?)?);
        if outputs.is_empty() {
            outputs.push(path.with(without_in(&path)));
        }
        template::fill(self.files.root, &path, &outputs[0], scope, &table.values)
            .map(Recipe::Contents)
    }

    fn command(
        &self,
        scope: &Scope<'_>,
        command: &Located<Vec<Text>>,
        inputs: &[Text],
    ) -> Result<Recipe, Mistake> {
        let mut words = scope.all(command)?.into_iter();
        let program = words
            .next()
            .ok_or_else(|| command.mistake("the command is empty"))?;
        if program.contains('/') {
            self.files.file(&program)?;
        }
        let args: Vec<String> = words.map(|word| word.value).collect();
        let listed = self
            .files
            .list(scope, inputs)?
            .into_iter()
            .map(|input| input.value);
        // A file that the command names is an input, even if `inputs` forgets it.
        let output_folder = self.layout.output_folder();
        let named = args
            .iter()
            .flat_map(|arg| paths_in(arg))
            .map(tidy)
            .filter(|path| {
                let path = self.files.root.join(path);
                path.is_file() && !path.starts_with(&output_folder)
            });
        let inputs = listed
            .chain(named)
            .collect::<indexmap::IndexSet<_>>()
            .into_iter()
            .collect();
        Ok(Recipe::Command {
            program,
            args,
            inputs,
        })
    }
}

fn embed_keys(table: &EmbedTable) -> SettingKeys<'_> {
    SettingKeys {
        sources: &table.sources,
        include: &table.include,
        public_include: &[],
        public_defines: &[],
        uses: &table.uses,
        public_uses: &[],
        link_flags: &[],
        flags: table.flags(),
    }
}

fn check_embedded(name: &Text, format: EmbedFormat, settings: &Settings) -> Result<(), Mistake> {
    if settings.sources.is_empty() {
        return Err(name.mistake(format!("`{name}` has no sources to embed")));
    }
    let is_compiled = !matches!(format, EmbedFormat::Source | EmbedFormat::Bytes);
    let mut paths = settings.sources.iter().map(|source| &source.path);
    match paths.find(|path| is_compiled && Language::of(path) != Some(Language::Cuda)) {
        Some(path) => Err(path
            .mistake(format!(
                "`{}` is not a CUDA source, so it cannot be compiled to embed",
                path.display()
            ))
            .hint("to embed it as it is, set format = \"source\" or \"bytes\"")),
        None => Ok(()),
    }
}

fn output(written: &Text) -> Result<Located<PathBuf>, Mistake> {
    let path = tidy(written);
    if path
        .components()
        .all(|part| matches!(part, Component::Normal(_)))
    {
        return Ok(written.with(path));
    }
    Err(written
        .mistake(format!("the output `{written}` is not below `${{out}}`"))
        .hint("write its path from that folder, such as \"tables.cu\""))
}

fn without_in(template: &Path) -> PathBuf {
    let has_ending = template.extension().is_some_and(|ending| ending == "in");
    let name = if has_ending {
        template.file_stem()
    } else {
        template.file_name()
    };
    name.unwrap_or_default().into()
}
