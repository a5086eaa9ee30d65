#error "this file suits no listed GPU"
