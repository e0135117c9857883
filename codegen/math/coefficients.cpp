// Written by fit_coefficients.py. Change that, not this.
#include "codegen/math/coefficients.h"

namespace tilewright::math {

// NOLINTBEGIN(modernize-use-std-numbers): fitted values only resemble those constants.
const Coefficients& coefficients(DType type) {
  static const Coefficients for_f32 = {
      .erf_limit = 4,
      .ln2 = {0x1.62e43p-1, -0x1.05c61p-29},
      .two_thirds = {0x1.555556p-1, -0x1.555556p-26},
      .two_pi = {0x1.921fb6p+2, -0x1.777a5cp-23},
      .exp = {0x1.fffff6p-1, 0x1.fffdc2p-2, 0x1.555a7p-3, 0x1.573b4cp-5, 0x1.0fa772p-7},
      .expm1 = {0x1.fffffep-2, 0x1.5554bp-3, 0x1.555674p-5, 0x1.1227f8p-7, 0x1.6bebe8p-10},
      .log = {0x1.999ap-2, 0x1.245288p-2, 0x1.dfa0a8p-3},
      .erf = {-0x1.20dd76p+0, -0x1.45f298p-1, -0x1.a520b8p-4, 0x1.3c9124p-6, -0x1.af67d8p-13,
              -0x1.4823a6p-10, 0x1.8f82b4p-12, -0x1.557c6ep-15},
      .sin = {-0x1.555546p-3, 0x1.11073p-7, -0x1.99405ep-13},
      .cos = {-0x1p-1, 0x1.55553cp-5, -0x1.6c07e2p-10, 0x1.9912fcp-16},
      .atan = {-0x1.5554dcp-2, 0x1.9978f2p-3, -0x1.230ad2p-3, 0x1.b4e0e4p-4, -0x1.35561ep-4,
               0x1.61fc7p-5, -0x1.0c2a54p-6, 0x1.7ecebp-9},
      .turn_digits = {0x1.45f3p-3, 0x1.b72722p-1, 0x1.529fcp-6, 0x1.3abe8p-5, 0x1.f534dcp-2,
                      0x1.c0db6p-2, 0x1.4acc9ep-1, 0x1.0e41p-4, 0x1.fe516p-2},
  };
  static const Coefficients for_f64 = {
      .erf_limit = 6,
      .ln2 = {0x1.62e42fefa39efp-1, 0x1.abc9e3b39803fp-56},
      .two_thirds = {0x1.5555555555555p-1, 0x1.5555555555555p-55},
      .two_pi = {0x1.921fb54442d18p+2, 0x1.1a62633145c07p-52},
      .exp = {0x1p+0, 0x1.000000000000bp-1, 0x1.55555555554b2p-3, 0x1.55555555500ep-5,
              0x1.111111112fc32p-7, 0x1.6c16c18583784p-10, 0x1.a01a0110ed87ep-13,
              0x1.a01996ea6e0a2p-16, 0x1.71df49e31c7d9p-19, 0x1.28b0035fc2057p-22,
              0x1.ad58edb6725ap-26},
      .expm1 = {0x1.0000000000005p-1, 0x1.5555555555539p-3, 0x1.5555555552259p-5,
                0x1.1111111119092p-7, 0x1.6c16c17ef5cbdp-10, 0x1.a01a0174dacc7p-13,
                0x1.a019a71bb1abap-16, 0x1.71de884a16fdcp-19, 0x1.28a237682950fp-22,
                0x1.ae6bb34afbe6p-26},
      .log = {0x1.9999999999b32p-2, 0x1.2492492457a1cp-2, 0x1.c71c722db650cp-3,
              0x1.745ce9c5a5c4bp-3, 0x1.3b1ef1cad767p-3, 0x1.0f7f5aeae7f2bp-3,
              0x1.0e4825517cb95p-3},
      .erf = {-0x1.20dd750429b6dp+0,  -0x1.45f306dc9c998p-1,  -0x1.a4f4e2a19337p-4,
              0x1.396685882efeep-6,   0x1.b6b6d61145ff6p-13,  -0x1.bca6c36b968fap-10,
              0x1.35682d690acb1p-11,  -0x1.b375f970c0106p-16, -0x1.0da637a3ce4c4p-14,
              0x1.ebf34b52f3ac6p-16,  -0x1.77148bb74a43cp-19, -0x1.de9e72efbeba5p-19,
              0x1.4642a63da6c54p-19,  -0x1.caae52a66c7aep-21, 0x1.768be962b8a81p-23,
              -0x1.23dfcb35d5e24p-27, -0x1.0a1ea43375d0bp-27, 0x1.b029efcbdadcbp-29,
              -0x1.75975a32386e3p-31, 0x1.a3112f074c3c3p-34,  -0x1.323b363fb6495p-37,
              0x1.0b249db9d6d41p-41,  -0x1.a849f3cc0ea2fp-47},
      .sin = {-0x1.5555555555548p-3, 0x1.111111110f78fp-7, -0x1.a01a019bf5719p-13,
              0x1.71de356035944p-19, -0x1.ae5e546b3f3a2p-26, 0x1.5d8dfc3ad89eep-33},
      .cos = {-0x1p-1, 0x1.5555555555539p-5, -0x1.6c16c16c13b28p-10, 0x1.a01a019b23408p-16,
              -0x1.27e4f724bfd8dp-22, 0x1.1ee9687d9e229p-29, -0x1.8f732191f6771p-37},
      .atan = {-0x1.555555555544cp-2, 0x1.99999999840e8p-3, -0x1.2492491fa1ad2p-3,
               0x1.c71c709e089acp-4, -0x1.745d023019662p-4, 0x1.3b12b2e060203p-4,
               -0x1.11089cca97e29p-4, 0x1.e178150f7a30ap-5, -0x1.ad32b25e7780bp-5,
               0x1.7ee3dfc0a060ep-5, -0x1.4f44f0efed7dep-5, 0x1.171588cf31395p-5,
               -0x1.a725d4490a378p-6, 0x1.162b6bcc00f58p-6, -0x1.2cf63702868bap-7,
               0x1.f96a35c86725ep-9, -0x1.312861fd3709fp-10, 0x1.d3b7c4bad880bp-13,
               -0x1.53e319ca374fbp-16},
      .turn_digits = {0x1.45f306dc9c88p-3,  0x1.529fc2757d1f5p-1, 0x1.a6ee06db14accp-3,
                      0x1.3c439041fe514p-3, 0x1.1d5ef5de2b0dbp-1, 0x1.246e3a424dd2ep-1,
                      0x1.924bba82746p-10,  0x1.21cfe1deb1cbp-3,  0x1.29a73ee88235ep-2,
                      0x1.52ebb4484e99cp-1, 0x1.c09ad17df904ep-2, 0x1.91d639835339cp-3,
                      0x1.a4e422fc5defcp-1, 0x1.283b1ff897ffdp-1, 0x1.c0b301fde5e23p-1,
                      0x1.6b414da3eda68p-4, 0x1.3f6793e584dbap-1, 0x1.e8c7ecd3cbfd4p-2,
                      0x1.6ba93dd63f5fp-3,  0x1.7c5ecf41ce7dep-1, 0x1.4a525d4d7f6bcp-3,
                      0x1.b11f8d5d0856p-1,  0x1.98237e3db5d5cp-3},
  };
  return type == DType::F32 ? for_f32 : for_f64;
}
// NOLINTEND(modernize-use-std-numbers)

}  // namespace tilewright::math
