from troth.core.testing import ScriptedModel
from troth.patterns import ReflectiveAgent

model = ScriptedModel(["A lamp whose light lasts for years.", "Light that lasts."])
output = ReflectiveAgent(model, critic=lambda draft: len(draft) < 20).run_sync("A slogan.").output
assert (output.answer, output.met) == ("Light that lasts.", True)
