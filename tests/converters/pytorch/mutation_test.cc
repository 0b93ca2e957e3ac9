#include <gmock/gmock.h>

#include "tests/converters/pytorch/scripts.h"

namespace lockstep {
namespace {

using testing::HasSubstr;

TEST(TorchMutation, AWriteThroughAViewReachesEveryOtherView) {
  for (const char* view :
       {"a", "a.view(-1)", "a.reshape(4, -1)", "a.flatten(1)", "a[0, 1]", "a[:, 1:, ::2]",
        "a.permute(3, 1, 0, 2)[2]", "a.chunk(2, 1)[1]", "a.unbind(2)[3]", "a.unfold(3, 2, 3)",
        "a.detach()", "a.contiguous()", "a.to(6)", "torch.dropout(a, 0.5, False)",
        "a.expand(1, 1, 4, 5, 6)", "a[:, :0]", "a.diagonal(1, 3, 1)", "a.tensor_split(4, 3)[1]"}) {
    ExpectSameAsLibTorch(
        StrFormat("a = image * 2\nearlier = a[0].transpose(0, 2)\ncopy = "
                  "a.clone()\n{}.add_(1)\nreturn a, earlier, copy",
                  view));
  }
}

TEST(TorchMutation, AWriteToACopyStaysThere) {
  for (const char* copy : {"a.clone()", "a.to(7)", "a.to(6, False, True)", "a + 0",
                           "a.repeat(1, 1)", "a.floor()", "a[n % 2]", "torch.t_copy(a)"}) {
    ExpectSameAsLibTorch(StrFormat("a = n.to(6)\nb = {}\nb.add_(1)\nreturn a, b", copy));
  }
}

TEST(TorchMutation, FollowsWritesInOrder) {
  ExpectSameAsLibTorch(R"(
a = torch.zeros([3, 3])
rows = [a[i] for i in range(3)]
for i in range(3):
  a[:, i] = y * i
  rows[i].mul_(2)
a[a > 1] = 7.
a[0] += a[2]
torch.exp(y, out=a[1])
b = n.to(1)
b += n * 100
b.lt_(0)
return a, rows, b)");
}

TEST(TorchMutation, ChangesAShapeInPlace) {
  ExpectSameAsLibTorch(
      "a = x * 2\nb = a.view(-1)\na.t_()\na.unsqueeze_(0)\nb[1] = 5.\nreturn a, b");
}

TEST(TorchMutation, RefusesWhereStridesDecideWhetherAWriteIsSeen) {
  const std::string write = "a = x.t() * 2\nb = a.reshape(-1)\nb.add_(1)\n";
  EXPECT_THAT(RefusalOf(ScriptWith(write + "return a")), HasSubstr("as strides decide"));
  ExpectSameAsLibTorch(write + "return b");
}

TEST(TorchMutation, RefusesStateAndOverlap) {
  EXPECT_THAT(RefusalOf(ScriptWith("self.w[0].add_(y)\nreturn x")), HasSubstr("own tensor \"w\""));
  EXPECT_THAT(RefusalOf(ScriptWith("self.w = x\nreturn x")), HasSubstr("attribute \"w\""));
  EXPECT_THAT(RefusalOf(ScriptWith("return (y * 2).expand(2, 3).add_(x)")), HasSubstr("overlap"));
  EXPECT_THAT(RefusalOf(ScriptWith("return (y * 2).add_(x)")), HasSubstr("cannot write f32[2, 3]"));
}

TEST(TorchMutation, NotesAWriteToAnInput) {
  const std::string body = "x[0].relu_()\nreturn x";
  ExpectSameAsLibTorch(body);
  EXPECT_THAT(ReadScript(ScriptWith(body)).notes,
              testing::ElementsAre(HasSubstr("overwrite its input \"x\"")));
}

}  // namespace
}  // namespace lockstep
