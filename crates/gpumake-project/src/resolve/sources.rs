//! Declares the dependencies whose files are built with the project: from git, an archive or a
//! folder. Each becomes a library of its name. That has the listed headers and sources, or
//! it passes on the libraries of the dependency's own manifest.

use std::path::{Path, PathBuf};

use gpumake_fetch::{Address, Pin, Reference, Source};
use gpumake_toolchain::flags::include_options;

use super::declarations::Declarations;
use super::gpu;
use super::profile::Profile;
use super::settings::SettingsBuilder;
use super::values::{defines, silence};
use super::workspace::{Declared, Location, NamedUse, Taken};
use crate::argument_paths::paths_in_text;
use crate::files::Files;
use crate::glob::GlobCache;
use crate::manifest::{DependencyTable, FILE_NAME, Mistake, Text, TextOrTable};
use crate::scope::{Names, Scope, Setting};
use crate::target::{Kind, Library, Linkage, Settings};

/// The most manifests in a chain where each has the next as a dependency, and so in a build.
const DEPENDENCY_LIMIT: usize = 256;

/// The folder of headers of a dependency that names none.
const USUAL_INCLUDE: &str = "include";

/// The settings and the `uses` of a dependency's library.
type Contents = (Settings, Vec<NamedUse>);

impl Declarations<'_, '_, '_> {
    pub(super) fn dependency_with_files(
        &mut self,
        name: &Text,
        table: &DependencyTable,
        scope: &Scope<'_>,
    ) -> Result<(), Mistake> {
        if self.owner.is_some() && self.workspace.top.dependencies.contains_key(name) {
            self.shared.insert(name.value.clone(), name.value.clone());
            return Ok(());
        }
        let path = scope.optional(&table.path)?;
        if let Some(path) = &path {
            self.files
                .machine
                .note_folder(self.files.folder.join(&path.value));
        }
        if table.optional
            && path
                .as_ref()
                .is_some_and(|it| self.files.folder(it).is_err())
        {
            (self.missing).insert(name.value.clone(), format!("`{name}` was not found"));
            return Ok(());
        }
        let base = path.map(|path| self.files.folder(&path)).transpose()?;
        let location = match &base {
            Some(base) => self.folder_location(name, base)?,
            None => Location::Fetched(source(name, table, scope, self.files)?),
        };
        let value =
            |(option, value): (&Text, _)| Ok(Setting::new(option, scope.one_as_text(value)?.value));
        let options = table.options.iter().map(value).collect::<Result<_, _>>()?;
        let lists = [
            &table.include,
            &table.sources,
            &table.uses,
            &table.targets,
            &table.defines,
        ];
        let lists = lists
            .into_iter()
            .map(|list| scope.all(list))
            .collect::<Result<_, _>>()?;
        if !self.take(
            name,
            Taken {
                location,
                options,
                lists,
            },
        )? {
            return Ok(());
        }

        let (mut settings, uses) = match self.locate(name, base)? {
            Some((folder, base)) => {
                let files = Files {
                    folder: &folder,
                    base: &base,
                    globs: &GlobCache::default(),
                    ..self.files
                };
                self.contents(name, table, scope, files)?
            }
            None => Contents::default(),
        };
        settings.public_defines = defines(scope, &table.defines)?;
        if table.path.is_none() {
            silence(&mut settings.flags, name);
        }
        // With no sources, it only passes on what it uses, the objects of an object library too.
        let linkage = match settings.sources.is_empty() {
            true => Linkage::Object,
            false => Linkage::Static,
        };
        let library = Kind::Library(Library {
            linkage,
            ..Library::archive()
        });
        self.declare(name.clone(), library, (settings, uses)).owner = Some(name.value.clone());
        Ok(())
    }

    fn folder_location(&self, name: &Text, base: &Path) -> Result<Location, Mistake> {
        let folder = gpumake_engine::sys::paths::real(self.files.on_disk(base));
        let folder = folder.map_err(|error| name.mistake(error.to_string()))?;
        if folder == self.workspace.layout.root() {
            return Err(name.mistake(format!("the dependency `{name}` is the project itself")));
        }
        Ok(Location::Folder(folder))
    }

    /// Enters a dependency in the workspace, and says whether it is new there.
    fn take(&mut self, name: &Text, wanted: Taken) -> Result<bool, Mistake> {
        let taken = &mut self.workspace.taken;
        let has_manifest = |location: &Location| match location {
            Location::Folder(folder) => folder.join(FILE_NAME).is_file(),
            Location::Fetched(_) => false,
        };
        // One project's folder under two names must not be built twice.
        let is_same = |(known, other): &(&String, &Taken)| {
            **known == **name
                || (other.location == wanted.location && has_manifest(&other.location))
        };
        let Some((known, other)) = taken.iter().find(is_same) else {
            if taken.len() == DEPENDENCY_LIMIT {
                let limit = format!("its limit of {DEPENDENCY_LIMIT} dependencies with files");
                return Err(name.mistake(format!("the build has more than {limit}")));
            }
            taken.insert(name.value.clone(), wanted);
            self.shared.insert(name.value.clone(), name.value.clone());
            return Ok(true);
        };
        if *other != wanted {
            let hint =
                format!("declare `{name}` in the project's own manifest, which then decides");
            return Err(match *known == **name {
                true => name
                    .mistake(format!("another manifest declares `{known}` differently"))
                    .hint(hint),
                false => name
                    .mistake(format!(
                        "`{name}` is the same project as `{known}`, with other settings"
                    ))
                    .hint("a project is built only once, so give both the same"),
            });
        }
        self.shared.insert(name.value.clone(), known.clone());
        Ok(false)
    }

    /// A dependency's folder, and the path by which commands reach it; `None` until it is fetched.
    fn locate(
        &mut self,
        name: &Text,
        base: Option<PathBuf>,
    ) -> Result<Option<(PathBuf, PathBuf)>, Mistake> {
        let workspace = &mut self.workspace;
        Ok(match &workspace.taken[name.as_str()].location {
            Location::Folder(folder) => Some(folder.clone()).zip(base),
            Location::Fetched(source) => {
                let folder = workspace.machine.fetch(name, source)?;
                (workspace.unfetched).extend(folder.is_none().then(|| name.value.clone()));
                folder.map(|folder| (folder.clone(), workspace.link(name, &folder)))
            }
        })
    }

    fn contents(
        &mut self,
        name: &Text,
        table: &DependencyTable,
        scope: &Scope<'_>,
        files: Files<'_>,
    ) -> Result<Contents, Mistake> {
        let lists_files = !table.include.is_empty() || !table.sources.is_empty();
        let has_manifest = !lists_files && files.folder.join(FILE_NAME).is_file();
        let unusable: &[&str] = if has_manifest {
            &["uses"]
        } else {
            &["options", "targets"]
        };
        if let Some((key, at)) = table
            .particular_keys()
            .find(|(key, _)| unusable.contains(key))
        {
            let built = if has_manifest { "from" } else { "without" };
            let message = format!("`{name}` is built {built} a manifest, so it takes no `{key}`");
            return Err(Mistake::new(at, message));
        }
        if !has_manifest {
            return listed_files(name, table, scope, files);
        }
        let offered = self.subproject(name, files, table.path.is_none())?;
        let chosen = scope.all(&table.targets)?;
        let names = if chosen.is_empty() { offered } else { chosen };
        let used = |library: Text| NamedUse::public(library.with(format!("{name}/{library}")));
        Ok((Settings::default(), names.into_iter().map(used).collect()))
    }

    /// Declares the targets of a dependency's manifest, and gives the libraries that it installs.
    fn subproject(
        &mut self,
        name: &Text,
        files: Files<'_>,
        is_fetched: bool,
    ) -> Result<Vec<Text>, Mistake> {
        let workspace = &mut *self.workspace;
        let manifest = workspace.machine.manifest(files.folder)?;
        let [chosen, base] = workspace.profiles;
        let profile = if manifest.profile.contains_key(chosen) {
            chosen
        } else {
            base
        };
        let (options, machine) = (&workspace.taken[name.as_str()].options, &workspace.machine);
        let mut names = Names::new(&manifest, profile, files.base, options, machine.clone())
            .map_err(|mistake| mistake.or_at(name.offset))?;
        gpu::check_dependency(&manifest, &names.scope(), machine.cuda_compiler())?;

        let mut declarations = Declarations::new(workspace, &manifest, files, Some(name));
        declarations.dependencies(&mut names)?;
        let scope = names.scope();
        let mut profile = Profile::resolve(&manifest, profile, &scope, files)?;
        if is_fetched {
            silence(&mut profile.flags, name);
        }
        declarations.buildables(&scope)?;
        let mut offered = Vec::new();
        for target in &mut declarations.targets {
            if target.owner.is_none() {
                adopt(target, &profile, files)?;
            }
            if std::mem::take(&mut target.installed) && matches!(target.kind, Kind::Library(_)) {
                offered.push(target.name.clone());
            }
        }
        declarations.finish(&scope)?;
        Ok(offered)
    }
}

fn source(
    name: &Text,
    table: &DependencyTable,
    scope: &Scope<'_>,
    files: Files<'_>,
) -> Result<Source, Mistake> {
    if table.optional {
        let message = format!("`{name}` is fetched, so it cannot be `optional`");
        return Err(name
            .mistake(message)
            .hint("give it an `if` that an option decides"));
    }
    if let Some(url) = scope.optional(&table.url)? {
        let digest = scope.optional(&table.sha256)?.ok_or_else(|| {
            let hint = "add `sha256`, as `sha256sum` prints it for the archive";
            url.mistake(format!("the archive of `{name}` has no digest"))
                .hint(hint)
        })?;
        let pin = Pin::try_from(digest.trim().to_owned()).ok();
        let pin = pin.filter(|pin| pin.as_str().len() == 64).ok_or_else(|| {
            digest.mistake(format!(
                "`{digest}` is not a SHA-256 digest of 64 hexadecimal digits"
            ))
        })?;
        return Ok(Source::Archive(Address(url.value), pin));
    }
    let written = [&table.tag, &table.branch, &table.rev].map(|key| scope.optional(key));
    let [tag, branch, rev] = written;
    let reference = match (tag?, branch?, rev?) {
        (None, None, None) => Reference::Head,
        (Some(tag), None, None) => Reference::Tag(tag.value),
        (None, Some(branch), None) => Reference::Branch(branch.value),
        (None, None, Some(rev)) if rev.len() >= 4 && rev.chars().all(|c| c.is_ascii_hexdigit()) => {
            Reference::Rev(rev.value)
        }
        (None, None, Some(rev)) => {
            let mistake = rev.mistake(format!("`{rev}` is not a commit's hash"));
            return Err(mistake.hint("a name goes into `tag` or `branch`"));
        }
        _ => return Err(name.mistake("give only one of `tag`, `branch` and `rev`")),
    };
    let mut address = scope.optional(&table.git)?.unwrap_or_default().value;
    // Without a colon it is a folder, which the lock file names from the project's root.
    if !address.contains(':') {
        address = files.for_commands(address.into()).display().to_string();
    }
    Ok(Source::Git(Address(address), reference))
}

fn listed_files(
    name: &Text,
    table: &DependencyTable,
    scope: &Scope<'_>,
    files: Files<'_>,
) -> Result<Contents, Mistake> {
    let mut builder = SettingsBuilder::new(scope, files);
    for entry in &table.sources {
        builder.add_sources(&entry.with(TextOrTable::Text(entry.value.clone())))?;
    }
    let (mut settings, _) = builder.finish()?;
    settings.public_include = files.folders(scope, &table.include)?;
    if table.include.is_empty() {
        match files.folder(&name.with(USUAL_INCLUDE.to_owned())) {
            Ok(usual) => settings.public_include.push(usual),
            Err(_) if !table.sources.is_empty() => {}
            Err(_) => {
                let message =
                    format!("`{name}` has neither a {FILE_NAME} nor a folder `{USUAL_INCLUDE}`");
                let hint = match table.url {
                    Some(_) => {
                        "list its folders of headers in `include`; an archive's only top folder is \".\""
                    }
                    None => "list its folders of headers in `include`",
                };
                return Err(name.mistake(message).hint(hint));
            }
        }
    }
    let uses = scope.all(&table.uses)?.into_iter().map(NamedUse::public);
    Ok((settings, uses.collect()))
}

/// Gives a target of a dependency's manifest the settings of its own project.
fn adopt(target: &mut Declared, profile: &Profile, files: Files<'_>) -> Result<(), Mistake> {
    let settings = &mut target.settings;
    let own = std::mem::replace(&mut settings.flags, profile.flags.clone());
    // The user's profile decides these.
    (settings.flags.tables.iter_mut()).for_each(|table| table.profile = Default::default());
    settings.flags.extend(&own);
    settings.include.splice(..0, profile.cuda_include.clone());
    // A library that is not linked would pass these on to its users.
    if !matches!(&target.kind, Kind::Library(it) if it.linkage != Linkage::Shared) {
        settings.link_flags.splice(..0, profile.link_flags.clone());
    }

    // Commands run in the project's root, where such a path would name another file, or none.
    let of_sources = (settings.sources.iter()).filter_map(|it| Some(&it.own.as_ref()?.flags));
    let all = of_sources.chain([&settings.flags]);
    let flags = all
        .flat_map(|flags| &flags.tables)
        .flat_map(|table| [&table.c, &table.cxx, &table.cuda, &table.hip])
        .flatten();
    for flag in flags.chain(&settings.link_flags) {
        let is_relative_file = |path: &&str| {
            let is_plain =
                Path::new(path).is_relative() && !Path::new(path).starts_with(files.base);
            is_plain && !path.is_empty() && files.folder.join(path).exists()
        };
        let mut paths = paths_in_text(flag)
            .flat_map(with_joined_value)
            .filter(|_| !flag.starts_with("-D"));
        if let Some(path) = paths.find(is_relative_file) {
            let message = format!("a dependency's flag cannot name `{path}` by a relative path");
            let hint = format!("write `${{project.folder}}/{path}`");
            return Err(flag.mistake(message).hint(hint));
        }
    }
    Ok(())
}

/// A word, and the path that is joined to it if it is an option such as `-I` or `-T`.
fn with_joined_value(word: &str) -> impl Iterator<Item = &str> {
    let folder = include_options::find(&[word])
        .next()
        .map(|it| it.folder.len());
    let others = ["-L", "-T", "-include"]
        .into_iter()
        .filter_map(|it| word.strip_prefix(it));
    others
        .chain(folder.map(|length| &word[word.len() - length..]))
        .chain([word])
}
