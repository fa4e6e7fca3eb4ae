// From the layouts that HDF5 datasets come in to fastrl's own file.
#pragma once

#include "client/cli/hdf5/file.h"
#include "core/format/dataset.h"

typedef struct {
    const char *path;
    hid_t file;
    int descriptor;             // of the result
    const char *folder;         // for the writer's own files
    frl_dataset_writer *writer; // made by the converter once it knows the sizes, and finished by its caller
} frl_conversion;

bool frl_is_minari(const frl_conversion *conversion);
bool frl_convert_minari(frl_conversion *conversion, frl_error *error);
bool frl_convert_d4rl(frl_conversion *conversion, frl_error *error);
