#error "the manifest takes this file back"
