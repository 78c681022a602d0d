from prefdesk.intake.previews import ItemPreview

Glimpse = ItemPreview
