// The stored formats are little-endian, as is every machine that fastrl builds for, so values are copied as
// they are.
#pragma once

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the stored formats need a little-endian machine");
