"""The calorimeter's checks catch wrong physics and missing events."""

from workloads import altered, failure, log_of

# G4NistMaterialBuilder::FindOrBuildMaterial(const G4String &, bool). A string begins with a pointer to its text.
KRYPTON_FOR_ARGON = """\
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>
void *_ZN21G4NistMaterialBuilder19FindOrBuildMaterialERK8G4Stringb(void *builder, char **name, _Bool warn)
{
    void *(*real)(void *, char **, _Bool) = dlsym(RTLD_NEXT, __func__);
    if (!strcmp(*name, "G4_lAr"))
        strcpy(*name, "G4_lKr");
    return real(builder, name, warn);
}
"""


def test_a_wrong_sampling_fraction_fails(packed, inside):
    (packed.folder / "krypton.c").write_text(KRYPTON_FOR_ARGON)
    inside("cc", "-shared", "-fPIC", "krypton.c", "-o", "krypton.so")
    altered(packed, "geant4", "G4LEDATA =", f'LD_PRELOAD = "{packed.folder}/krypton.so"\nG4LEDATA =')
    assert "electron_sampling_fraction is" in failure(packed, "full-simulation") + log_of(packed)


def test_too_few_events_fail(packed):
    altered(packed, "geant4", '"{pairs}"', '"1"')
    assert "events is 2, not 4" in failure(packed, "full-simulation")
