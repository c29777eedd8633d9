import docx

from troth.rag import load_file

file = docx.Document()
file.add_paragraph("Brew green tea.")
file.save("tea.docx")
assert load_file("tea.docx").text.strip() == "Brew green tea."
