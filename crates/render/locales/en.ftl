## Each kind of message has a subject, a heading and a body. Each line of a body is a paragraph.
##
## They can all use:
##   $brand    the brand's name
##   $variant  which wording applies, where a kind has several
##   $amount   a sum of money, already formatted
##   $date     a date, already formatted
##   $dated    "yes" if there is a date, else "no"
##   $number   an invoice's or credit note's number, or "none"
##   $card     a card, such as "Visa •••• 4242"
##   $certainty  whether the next charge's amount is "exact", "estimated" or "unknown"

# $date is the day of the payment.
receipt =
    .subject = { $number ->
        [none] Your receipt from { $brand }
       *[other] Your receipt from { $brand } ({ $number })
    }
    .heading = Your receipt
    .body = { settled }

# "credit_note" is an invoice that the merchant credited, so nobody paid it.
payment_recovered =
    .subject = { $variant ->
        [credit_note] Your { $brand } invoice is now settled
       *[charged] Your { $brand } invoice is now paid
    }
    .heading = { $variant ->
        [credit_note] Your invoice is now settled
       *[charged] Your invoice is now paid
    }
    .body =
        { settled }
        You can disregard our earlier message about this invoice. Your receipt is below.

settled = { $variant ->
    [credit] Your credit balance covered this invoice in full, so there is nothing to pay.
    [credit_note] We have credited this invoice, so there is nothing to pay.
    [to_balance] We have added { $amount } to your credit balance. It will be applied to your next invoices.
    [carried] The amount due is too small to collect on its own, so it will be added to your next invoice.
    [outside_stripe] Thank you. We have recorded your payment of { $amount }, made outside Stripe.
   *[charged] Thank you. We received your payment of { $amount }.
}

charge_receipt =
    .subject = Your receipt from { $brand }
    .heading = Your receipt
    .body = { settled }

# "instructions" is a voucher, a QR code or a bank transfer, and $date is its deadline.
payment_pending =
    .subject = { $variant ->
        [instructions] Please complete your payment to { $brand }
        [microdeposits] Please verify your bank account for { $brand }
       *[unknown] Your payment to { $brand } is on its way
    }
    .heading = We are waiting for your payment
    .body =
        { $variant ->
            [instructions] Thank you for your order. { payment-step }
            [microdeposits] Thank you for your order. { payment-step }
           *[unknown] Thank you for your order. Your payment of { $amount } has not reached us yet, which is normal for the method you chose. It can take a few business days.
                If you were given payment instructions or a voucher, please follow them to complete it.
        }

payment-step = { $variant ->
    [bank] Your bank needs you to confirm a payment of { $amount } before it can go through. It only takes a moment.
    [instructions] { $dated ->
        [yes] To pay { $amount }, please follow the instructions at the link below. They expire on { $date }.
       *[no] To pay { $amount }, please follow the instructions at the link below.
    }
    [microdeposits] Before we can collect { $amount }, your bank account must be verified. When the small test deposit shows on your statement, please enter its details at the link below.
   *[unknown] Your payment of { $amount } needs one more step from you before it can go through.
}

checkout_failed =
    .subject = Your payment to { $brand } did not go through
    .heading = Your payment did not go through
    .body =
        Your payment of { $amount } could not be completed, so your order has not been paid.
        To go ahead, please place the order again, perhaps with another payment method.

charge_failed =
    .subject = Your payment to { $brand } did not go through
    .heading = Your payment did not go through
    .body = Your payment of { $amount } could not be completed. Please check your details, or use another payment method.

# The first notice is calm and threatens nothing. No notice calls an attempt the last one.
# "void" is a first payment that bounced, whose invoice can no longer be paid.
# "final" is an invoice from after the end of its subscription.
payment_failed =
    .subject = { $variant ->
        [later] Action needed: your { $brand } invoice is still unpaid
       *[first] Your payment to { $brand } did not go through
    }
    .heading = { $variant ->
        [later] Your invoice is still unpaid
       *[first] Your payment did not go through
    }
    .body =
        { $variant ->
            [later] We still have not been able to collect your payment of { $amount }. Please update your payment method or pay the invoice as soon as you can. If something is in the way, tell us and we will help.
            [void] Your first payment of { $amount } could not be completed. Please check your payment details, or add another payment method.
            [final] We were not able to collect { $amount } for the final invoice of your subscription. Please pay it using the link below.
           *[first] We were not able to collect your payment of { $amount }. This happens from time to time, and is usually quick to fix: please check that your payment method is up to date.
        }
        { $dated ->
            [yes] We will try again on { $date }.
           *[no] {""}
        }

payment_action_required =
    .subject = { $variant ->
        [bank] Please confirm your payment to { $brand }
       *[unknown] Please complete your payment to { $brand }
    }
    .heading = { $variant ->
        [bank] Please confirm your payment
       *[unknown] Please complete your payment
    }
    .body = { payment-step }

retry_reminder =
    .subject = We will retry your { $brand } payment on { $date }
    .heading = We will try your payment again soon
    .body = We will try again to collect { $amount } on { $date }. If your payment details have changed, please update them before then.

invoice_issued =
    .subject = { $number ->
        [none] Your invoice from { $brand }
       *[other] Your invoice from { $brand } ({ $number })
    }
    .heading = Your invoice
    .body = { $dated ->
        [yes] Your invoice for { $amount } is ready. Please pay it by { $date }.
       *[no] Your invoice for { $amount } is ready.
    }

invoice_overdue =
    .subject = Your { $brand } invoice is overdue
    .heading = Your invoice is overdue
    .body =
        Your invoice was due on { $date }, and { $amount } is still outstanding.
        If you have paid in the last few days, thank you, and please disregard this message.

# $date is the end of the trial.
trial_started =
    .subject = Your { $brand } trial has started
    .heading = Your trial has started
    .body =
        Welcome to { $brand }. Your trial runs until { $date }.
        { after-trial }

# "resume" is the end of a free period for a customer who has been billed before. It is never called a trial.
trial_ending =
    .subject = { $variant ->
        [resume] Your { $brand } billing resumes on { $date }
       *[other] Your { $brand } trial ends on { $date }
    }
    .heading = { $variant ->
        [resume] Your billing resumes soon
       *[other] Your trial ends soon
    }
    .body =
        { $variant ->
            [resume] Billing for your subscription resumes on { $date }. You can change or cancel it before that date.
           *[other] Your trial ends on { $date }.
                { after-trial }
        }

# The price may not be known, so these sentences do not refer to it.
after-trial = { $variant ->
    [charge] You have a payment method on file, so your subscription will then continue and we will charge it. If you cancel before that date, you pay nothing.
    [invoice] Your subscription will then continue, and we will send you an invoice. If you cancel before that date, you pay nothing.
    [cancel] You have no payment method on file. Unless you add one, your subscription will end with the trial.
    [pause] You have no payment method on file. Unless you add one, your subscription will be paused when the trial ends.
    [owe] You have no payment method on file. Your subscription will continue and an invoice will fall due, so please add one, or cancel before that date.
    [cancelled] Your subscription is set to end with the trial, so you will pay nothing.
    [free] Your subscription will then continue, and nothing is due on that date.
   *[unknown] To continue after that, you will need a payment method on file. If you cancel before that date, you pay nothing.
}

workspace_activated =
    .subject = Your { $brand } workspace is ready
    .heading = Your workspace is ready
    .body = We have received your payment, and your { $brand } workspace is set up. You can start using it now.

portal_link =
    .subject = Your link to manage your { $brand } subscription
    .heading = Manage your subscription
    .body =
        Here is the link that you asked for. It works for 15 minutes and opens your billing account, so please do not forward this email.
        If you did not ask for it, you do not need to do anything.

subscription_started =
    .subject = Your { $brand } subscription is active
    .heading = Your subscription is active
    .body = { $dated ->
        [yes] Thank you for subscribing to { $brand }. Your subscription renews on { $date }.
       *[no] Thank you for subscribing to { $brand }.
    }

renewal_reminder =
    .subject = Your { $brand } subscription renews on { $date }
    .heading = Your subscription renews soon
    .body =
        { $certainty ->
            [estimated] Your subscription renews on { $date }, for an estimated { $amount }.
            [unknown] Your subscription renews on { $date }.
           *[exact] Your subscription renews on { $date }, for { $amount }.
        }
        { $variant ->
            [charge] To keep it, you do not need to do anything. You can change or cancel it before that date.
            [invoice] We will send you an invoice to pay. You can change or cancel your subscription before that date.
            [owe] You have no payment method on file. Please add one before that date, or cancel your subscription.
           *[unknown] You can change or cancel it before that date.
        }

plan_changed =
    .subject = Your { $brand } plan has changed
    .heading = Your plan has changed
    .body = Your subscription has been updated. If you did not expect this, please get in touch.

plan_change_scheduled =
    .subject = Your { $brand } plan will change on { $date }
    .heading = Your plan change is scheduled
    .body = Your plan will change on { $date }. Until then, your current plan continues. If you did not expect this, please get in touch.

# "fixed_term" is an end date that the customer may not have asked for, such as that of an installment plan.
# "owing" is a subscription with an unpaid invoice, so it promises no access.
cancellation_scheduled =
    .subject = Your { $brand } subscription will end on { $date }
    .heading = { $variant ->
        [fixed_term] Your subscription has an end date
        [owing] Your subscription has an end date
       *[requested] Your cancellation is confirmed
    }
    .body = { $variant ->
        [fixed_term] Your subscription runs until { $date }, and will not renew after that.
        [owing] Your subscription will end on { $date }.
       *[requested] Your subscription will end on { $date }. You can keep using it until then, and you can change your mind at any time before that date.
    }

cancellation_reversed =
    .subject = Your { $brand } subscription will continue
    .heading = Your subscription will continue
    .body = { $dated ->
        [yes] Your subscription is no longer set to end. It next renews on { $date }.
       *[no] Your subscription is no longer set to end.
    }

access_ending =
    .subject = Your { $brand } subscription ends on { $date }
    .heading = Your subscription ends soon
    .body = { $variant ->
        [requested] As arranged, your subscription ends on { $date }. If you would like to keep it, you can still do so before that date.
       *[other] As arranged, your subscription ends on { $date }.
    }

subscription_unpaid =
    .subject = Your { $brand } subscription is unpaid
    .heading = Your subscription is unpaid
    .body = We were not able to collect your payment, and will not try again by ourselves. To bring your subscription up to date, please update your payment method and pay what is outstanding.

# "payment" is a pause that a missing or failed payment caused.
subscription_paused =
    .subject = Your { $brand } subscription is paused
    .heading = Your subscription is paused
    .body = { $variant ->
        [payment] Your subscription is paused, because we have no working payment method for it. Please add one so that it can resume.
       *[paused] Your subscription is paused. It will not renew until it is resumed.
    }

subscription_resumed =
    .subject = Your { $brand } subscription has resumed
    .heading = Your subscription has resumed
    .body = Your subscription is running again. Welcome back.

# "covered" means that the customer has another running subscription.
subscription_ended =
    .subject = Your { $brand } subscription has ended
    .heading = Your subscription has ended
    .body = { $variant ->
        [unpaid] Your subscription has ended, because we were not able to collect your payment. You are welcome to subscribe again at any time.
        [unpaid_covered] One of your subscriptions has ended, because we were not able to collect its payment. You still have another subscription with us.
        [covered] One of your subscriptions has ended. You still have another subscription with us.
       *[ended] Your subscription has ended and will not renew. Thank you for having been with us. You are welcome back at any time.
    }

refund_issued =
    .subject = Your refund from { $brand }
    .heading = Your refund is on its way
    .body = We have issued a refund of { $amount } to the payment method that you used. It usually shows on your statement within 5 to 10 business days.

refund_failed =
    .subject = { $variant ->
        [cancelled] Your refund from { $brand } was cancelled
       *[failed] Your refund from { $brand } did not go through
    }
    .heading = { $variant ->
        [cancelled] Your refund was cancelled
       *[failed] Your refund did not go through
    }
    .body = { $variant ->
        [cancelled] We told you of a refund of { $amount }, but it has since been cancelled and will not reach you. If you did not expect this, please get in touch.
       *[failed] We told you of a refund of { $amount }, but it could not be paid to your payment method. We are sorry. Please get in touch, so that we can return the money another way.
    }

credit_note_issued =
    .subject = Your credit note from { $brand }
    .heading = Your credit note
    .body = We have issued you a credit note for { $amount }.

# $date is the next renewal.
card_expiring =
    .subject = Your card expires before your next { $brand } renewal
    .heading = Please update your card
    .body = Your card ({ $card }) expires before your subscription renews on { $date }. Please update your payment method, so that the renewal goes through.

payment_method_updated =
    .subject = Your { $brand } payment method has changed
    .heading = Your payment method has changed
    .body = Your default payment method has been updated. If you did not make this change, please get in touch.

## Sentences that follow a body

remark-unpaid = You still have { $amount } to pay for this subscription.
remark-paused = Billing for your subscription is paused.
remark-paused-until = Billing for your subscription is paused until { $date }.
remark-plan-changed = Your plan has changed, as shown below.
remark-ends = Your subscription ends on { $date }.
remark-ended = Your subscription has ended and will not renew.
remark-cancel = If you wish to cancel your subscription, please use the link below.

## Around the body

greeting = Hello,
greeting-named = Hello { $name },
sms-stop = Reply STOP to opt out.
help = Questions? We are glad to help.
help-link = Contact us
footer = This is a service message about your billing with { $brand }.
test-banner = This is a test. No real money has moved.
# Goes before the subject of a test.
test-prefix = [Test]

## Buttons and links

action-billing = Manage billing
action-cancel = Cancel subscription
action-confirm = Confirm payment
action-credit-note = Download credit note (PDF)
action-instructions = View payment instructions
action-invoice = View invoice
action-pay = Pay this invoice
action-payment-method = Update payment method
action-pdf = Download invoice (PDF)
action-receipt = View receipt
action-request-link = Email me a link
action-subscription = Manage subscription
action-verify = Verify bank account

## The names of facts

label-amount = Amount
label-amount-due = Amount due
label-billed-to = Billed to
label-credit-note = Credit note
label-current-plan = Current plan
label-date-paid = Date paid
label-invoice = Invoice
label-new-plan = New plan
label-next-invoice = Next invoice
label-next-payment = Next payment
label-payment-method = Payment method
label-plan = Plan
# The same amount, as the buyer's bank statement shows it.
label-presentment = In your currency
label-previous-plan = Previous plan
label-reason = Reason
label-tax-id = Tax ID
# Goes between a name and its value in the plain text part.
label-separator = {": "}

decline = { $reason ->
    [funds] Insufficient funds, or a limit was reached
    [expired] The card has expired
    [details] The card details need checking
    [authentication] Your bank needs you to confirm the payment
    [unsupported] This card cannot be used for this payment
   *[temporary] A temporary problem at the bank
}

# For a card whose brand is not known.
card = Card
bank-account = Bank account
bank-transfer = Bank transfer

## Plans

# $count is a number, and $unit is day, week, month or year.
interval = { $unit ->
    [day] { $count ->
        [1] per day
       *[other] every { $count } days
    }
    [week] { $count ->
        [1] per week
       *[other] every { $count } weeks
    }
    [year] { $count ->
        [1] per year
       *[other] every { $count } years
    }
   *[month] { $count ->
        [1] per month
       *[other] every { $count } months
    }
}
# $price is like "$49.00", or "3 × $49.00 = $147.00". $interval is like "per month".
plan-price = { $price } { $interval }
plan-metered = { $price } per unit used, billed { $interval }
plan-pack = { $price } per { $size } units, billed { $interval }
plan-unpriced = Billed { $interval }
plan-quantity = Quantity: { $quantity }
plan-note = Plan prices are before discounts and tax.
plan-note-tax-included = Plan prices include tax, and are before discounts.
plan-note-discounts = Plan prices are before discounts.

next-charge = { $certainty ->
    [estimated] { $amount } (estimated) on { $date }
    [unknown] { $date }
   *[exact] { $amount } on { $date }
}

## Receipts

line-unnamed = Purchase
line-period = { $start } – { $end }
line-quantity = Quantity: { $quantity }
more-lines = Not every item is listed here. The totals cover all of them.
reverse-charge = Reverse charge: the recipient accounts for the VAT.
total-subtotal = Subtotal
total-discount = Discount
# Prepaid usage credits.
total-billing-credits = Credits
total-shipping = Shipping
total-tax = Tax
# $name is the merchant's own name for a tax, and $percent a number without its sign.
total-tax-rate = { $name } ({ $percent }%)
total-tax-included = { $tax }, included
total-total = Total
total-credit-notes = Credit notes
total-credit = Credit applied
total-previous-balance = Previous balance
total-carried = Carried to the next invoice
total-to-balance = Added to your credit balance
total-paid = Amount paid

## The pages behind billhook's own links

page-open = Continue to Stripe, which handles payments for { $brand }.
page-request-link = To protect your account, { $brand } will send a link to the address that received this email.
page-link-sent-heading = Check your inbox
page-link-sent = We are sending a link to the address that received the email. It works for 15 minutes. If you asked a moment ago, please use that link.
page-paid-heading = This invoice is already paid
page-paid = Thank you. There is nothing more to do.
page-closed-heading = There is nothing to pay
page-closed = This invoice is no longer open.
page-expired-heading = This link no longer works
page-expired = Please use the link in our most recent email, sign in to your account, or contact us for a new one.
page-unavailable-heading = Please try again
page-unavailable = We cannot open this page just now. Please try again in a few minutes.
