// `tfbox port` lays these packages over Go's own library, so that a provider's go.mod needs no
// change. They may import nothing but that library.
module tfbox

go 1.24
