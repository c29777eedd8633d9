from troth.core.testing import ScriptedModel
from troth.patterns import ReflectiveAgent

model = ScriptedModel(["Light that lasts."])
output = ReflectiveAgent(model, critic=lambda draft: len(draft) < 20).run_sync("A slogan.").output
assert (output.answer, output.met) == ("Light that lasts.", True)
