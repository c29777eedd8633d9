"""What a tool does, going by its name and the shape of its arguments."""

import re
from functools import lru_cache
from typing import Literal

from troth.contract_verifier._tools.data import Fields, squashed

Job = Literal[
    "read", "grep", "write", "create", "append", "edit", "undo", "editor", "patch", "delete",
    "move", "copy", "shell", "input", "check", "code", "fetch", "websearch", "retrieve",
    "subagent", "ignore",
]  # fmt: skip

PATH_KEYS = (
    "path", "filepath", "filename", "file", "targetfile", "absolutepath", "relativepath",
    "notebookpath", "relativeworkspacepath", "pathinproject", "fullpath", "targetpath", "fname",
    "outputpath", "outputfile", "paths", "filepaths", "files", "filenames",
)  # fmt: skip
CONTENT_KEYS = (
    "content", "contents", "filetext", "text", "filecontent", "filecontents", "codecontent",
    "newcontent", "newcontents", "code", "data", "body", "source",
)  # fmt: skip
OLD_KEYS = (
    "oldstring", "oldstr", "oldtext", "old", "search", "find", "oldcontent", "oldcode",
    "targetcontent", "searchtext", "original", "before",
)  # fmt: skip
NEW_KEYS = (
    "newstring", "newstr", "newtext", "new", "replace", "replacement", "newcontent", "newcode",
    "replacementcontent", "replacetext", "updated", "after",
)  # fmt: skip
COMMAND_KEYS = (
    "command", "cmd", "commands", "commandline", "shellcommand", "bashcommand", "keystrokes",
)  # fmt: skip
URL_KEYS = ("url", "urls", "uri", "link", "href", "websiteurl", "pageurl")

_NAMES: dict[Job, str] = {
    "read": "read read_file read_files read_text_file read_media_file read_multiple_files "
    "read_many_files view view_file view_file_outline view_code_item view_image open open_file "
    "cat file_read fs_read notebook_read get_file get_file_contents get_file_content load_file "
    "show_file read_file_content read_a_files_content",
    "grep": "grep grep_search grep_files search_files search_file search_file_content ripgrep rg "
    "search_code code_search search_in_files search_for_pattern search_text find_in_files",
    "write": "write write_file write_files write_text_file write_to_file file_write save_file "
    "save_to_file overwrite_file put_file create_text_file file_writer",
    "create": "create create_file create_new_file new_file add_file",
    "append": "append append_file append_to_file",
    "edit": "edit edit_file edit_files multi_edit file_edit replace replace_in_file str_replace "
    "search_replace search_and_replace find_and_replace replace_string_in_file replace_text "
    "multi_replace_string_in_file replace_file_content multi_replace_file_content edit_block "
    "insert insert_content insert_edit_into_file insert_lines replace_lines delete_lines "
    "notebook_edit edit_notebook edit_notebook_file modify_file update_file reapply "
    "replace_symbol_body insert_after_symbol insert_before_symbol replace_regex str_replace_file",
    "undo": "undo_edit revert_file restore_file",
    "editor": "str_replace_editor str_replace_based_edit_tool text_editor file_editor editor "
    "text_editor_code_execution edit_tool fs_write planning_file_editor",
    "patch": "apply_patch patch apply_diff patch_file apply_unified_diff git_apply",
    "delete": "delete delete_file delete_files remove_file remove_files file_delete rm unlink "
    "delete_path delete_directory remove_directory",
    "move": "move move_file rename_file mv move_path rename",
    "copy": "copy copy_file cp copy_path",
    "shell": "bash shell sh zsh terminal cmd powershell run exec execute command run_command "
    "run_shell run_shell_command run_bash run_cmd run_terminal_cmd run_terminal_command "
    "run_in_terminal execute_bash execute_command execute_shell execute_shell_command "
    "exec_command shell_command shell_exec local_shell bash_command bash_code_execution "
    "launch_process start_process",
    "input": "write_stdin write_bash send_command_input interact_with_process",
    "check": "run_tests run_test run_test_suite run_unit_tests run_all_tests run_pytest pytest "
    "execute_tests run_checks test_runner",
    "code": "python ipython python_repl python_repl_ast python_interpreter run_python "
    "run_python_code execute_python execute_python_code run_ipython execute_ipython_cell "
    "execute_code run_code code_execution code_interpreter js_repl",
    "fetch": "fetch fetch_url web_fetch fetch_page fetch_webpage fetch_web_page get_url get_page "
    "get_webpage read_url read_url_content read_webpage read_web_page load_web_page open_url "
    "open_page visit visit_page visit_webpage browse browser_navigate navigate http_get "
    "requests_get http_request scrape scrape_url scrape_website firecrawl_scrape web_extract "
    "tavily_extract extract_webpage curl",
    "websearch": "search web_search search_web google_search google_web_search internet_search "
    "bing_search brave_search brave_web_search duckduckgo_search duckduckgo_results_json "
    "tavily_search tavily_search_results_json google_serper exa_search web_search_exa "
    "web_search_preview firecrawl_search",
    "retrieve": "retrieve retriever retrieval retrieve_documents retrieve_docs retrieve_context "
    "search_docs search_documents search_knowledge_base knowledge_search vector_search "
    "similarity_search semantic_search codebase_search file_search rag_query lookup wikipedia "
    "arxiv vertex_ai_search load_memory",
    "subagent": "task agent subagent spawn_agent run_subagent delegate delegate_task new_task "
    "dispatch_agent use_subagents delegate_to_agent",
    "ignore": "ls list list_dir list_directory list_directory_with_sizes list_files glob find "
    "find_file find_files find_by_name search_dir directory_tree get_file_info mkdir "
    "create_directory list_allowed_directories list_code_definition_names todo_write todo_read "
    "write_todos todo update_plan update_todo_list task_tracker think finish submit final_answer "
    "attempt_completion mark_task_complete ask_user_question ask_followup_question "
    "exit_plan_mode enter_plan_mode skill tool_search bash_output task_output kill_shell "
    "kill_bash task_stop task_create task_update task_list task_get transfer_to_agent exit_loop "
    "memory save_memory skill_manage skill_view wait_agent close_agent",
}
_JOBS = {squashed(name): job for job, names in _NAMES.items() for name in names.split()}
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
WRITING_WORDS = {
    "write", "edit", "save", "patch", "replace", "update", "modify", "create", "delete", "remove",
    "append", "insert", "rename", "move", "overwrite", "apply", "fix", "format", "refactor",
    "rewrite", "revert", "restore", "generate", "change", "export", "download", "dump",
}  # fmt: skip


@lru_cache(maxsize=1024)
def words_of(name: str) -> frozenset[str]:
    return frozenset(word.lower() for word in _WORD.findall(own_name(name)))


@lru_cache(maxsize=1024)
def own_name(name: str) -> str:
    """Without a namespace, as in `mcp__files__read` and `functions.read`."""
    return re.split(r"__|[.:/]", name[-200:])[-1]


@lru_cache(maxsize=1024)
def _named_job(name: str) -> Job | None:
    own = squashed(own_name(name))
    return _JOBS.get(own) or _JOBS.get(own.removesuffix("tool"))


@lru_cache(maxsize=1024)
def names_files(name: str) -> bool:
    return bool(words_of(name) & {"file", "files"})


def job_of(name: str, arguments: object, given: Fields) -> Job | None:
    """None for a tool that is not known. A known name must also have arguments that fit it."""
    job = _named_job(name) or _job_by_words(words_of(name), given)
    if job is None:
        has_passages = given.text(*OLD_KEYS[:3]) is not None
        return "edit" if has_passages and given.text(*PATH_KEYS) else None
    if given.text("owner") and given.text("repo"):  # A file on a server, and not in the project.
        return "retrieve" if job in ("read", "grep", "websearch") else "ignore"
    if job in ("read", "fetch") and given.texts(*URL_KEYS):
        is_local = job == "read" and "://" not in given.texts(*URL_KEYS)[0].removeprefix("file://")
        return "read" if is_local else "fetch"
    if job == "shell" and isinstance(arguments, str) and "await tools." in arguments:
        return "subagent"  # Codex's `exec` takes a script, which calls other tools unseen.
    if job == "websearch" and given.text("pattern", "regex", "path"):
        return "grep"
    if job == "retrieve" and given.text("pattern"):  # LangChain's `file_search` lists names.
        return "ignore"
    return job if isinstance(arguments, str) or _fits(job, name, given) else None


def _fits(job: Job, name: str, given: Fields) -> bool:
    """Whether `create`, `run` or `task` is what a coding agent means by it."""
    match job:
        case "read" | "write" | "create" | "append" | "edit" | "delete" | "undo" | "editor":
            return names_files(name) or given.get(*PATH_KEYS) is not None
        case "move" | "copy":
            return names_files(name) or given.get("sourcepath", "oldpath", *PATH_KEYS) is not None
        case "shell":
            is_vague = squashed(own_name(name)) in ("run", "exec", "execute", "command")
            return not is_vague or given.get(*COMMAND_KEYS) is not None
        case "patch":
            return not given.texts(*URL_KEYS)
    return True


def _job_by_words(words: frozenset[str], given: Fields) -> Job | None:
    """For the names that people make up, such as `read_source_file` and `sandbox_shell`."""
    has_path = bool(given.texts(*PATH_KEYS))
    if given.texts(*COMMAND_KEYS) and words & {"shell", "bash", "terminal", "command", "cmd"}:
        return None if words & {"ssh", "remote", "sql", "redis"} else "shell"
    if has_path and words & {"file", "files", "source", "code", "document", "text"}:
        if words & {"write", "save"} and given.text(*CONTENT_KEYS) is not None:
            return "write"
        if words & {"read", "view", "cat"} and not words & (WRITING_WORDS | {"metadata", "info"}):
            return "read"
    if words & WRITING_WORDS:
        return None
    if words & {"run", "execute"} and words & {"tests", "pytest", "jest", "unittests"}:
        return "check"
    if given.texts(*URL_KEYS) and words & {"fetch", "get", "read", "scrape", "browse", "visit"}:
        return "fetch"
    if words & {"retrieve", "retriever", "retrieval", "rag"}:
        return "retrieve"
    if "search" in words and given.text("query", "q"):
        return "retrieve" if words & {"docs", "documents", "knowledge", "kb"} else "websearch"
    return None
