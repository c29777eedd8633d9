from pathlib import Path

from troth.rag import load_file

Path("tea.pdf").write_text("""%PDF-1.4
1 0 obj <</Type/Catalog/Pages 2 0 R>> endobj
2 0 obj <</Type/Pages/Kids[3 0 R]/Count 1>> endobj
3 0 obj <</Type/Page/Parent 2 0 R/MediaBox[0 0 300 100]/Contents 4 0 R
/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>> endobj
4 0 obj <</Length 43>> stream
BT /F 12 Tf 20 50 Td (Brew green tea.) Tj ET
endstream endobj
trailer <</Root 1 0 R>>
""")
assert load_file("tea.pdf").text.strip() == "Brew green tea."
