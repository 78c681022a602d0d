from prefdesk.intake.prompts import Prompts, SourcePrompt, read_prompts

__all__ = ["Prompts", "SourcePrompt", "read_prompts"]
