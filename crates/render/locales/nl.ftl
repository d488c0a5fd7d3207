# Model-written translation of en.ftl, which explains each string.

receipt =
    .subject = { $number ->
        [none] Uw betaalbewijs van { $brand }
       *[other] Uw betaalbewijs van { $brand } ({ $number })
    }
    .heading = Uw betaalbewijs
    .body = { settled }

payment_recovered =
    .subject = { $variant ->
        [credit_note] Uw factuur van { $brand } is nu vereffend
       *[charged] Uw factuur van { $brand } is nu betaald
    }
    .heading = { $variant ->
        [credit_note] Uw factuur is nu vereffend
       *[charged] Uw factuur is nu betaald
    }
    .body =
        { settled }
        U kunt ons eerdere bericht over deze factuur als niet verzonden beschouwen. Hieronder vindt u uw betaalbewijs.

settled = { $variant ->
    [credit] Deze factuur is volledig met uw tegoed verrekend, dus u hoeft niets te betalen.
    [credit_note] We hebben deze factuur gecrediteerd, dus u hoeft niets te betalen.
    [to_balance] We hebben { $amount } aan uw tegoed toegevoegd. Dit wordt met uw volgende facturen verrekend.
    [carried] Het verschuldigde bedrag is te laag om apart te innen en wordt daarom aan uw volgende factuur toegevoegd.
    [outside_stripe] Dank u wel. We hebben uw betaling van { $amount } geregistreerd, die buiten Stripe is gedaan.
   *[charged] Dank u wel. We hebben uw betaling van { $amount } ontvangen.
}

charge_receipt =
    .subject = Uw betaalbewijs van { $brand }
    .heading = Uw betaalbewijs
    .body = { settled }

payment_pending =
    .subject = { $variant ->
        [instructions] Rond uw betaling aan { $brand } af
        [microdeposits] Verifieer uw bankrekening voor { $brand }
       *[unknown] Uw betaling aan { $brand } is onderweg
    }
    .heading = We wachten op uw betaling
    .body =
        { $variant ->
            [instructions] Bedankt voor uw bestelling. { payment-step }
            [microdeposits] Bedankt voor uw bestelling. { payment-step }
           *[unknown] Bedankt voor uw bestelling. We hebben uw betaling van { $amount } nog niet ontvangen. Dat is normaal bij de betaalmethode die u hebt gekozen. Het kan enkele werkdagen duren.
                Hebt u betaalinstructies of een betaalbon ontvangen? Volg dan de aanwijzingen om de betaling af te ronden.
        }

payment-step = { $variant ->
    [bank] Uw bank vraagt u een betaling van { $amount } te bevestigen voordat deze kan worden uitgevoerd. Dat is zo gebeurd.
    [instructions] { $dated ->
        [yes] Volg de instructies via de onderstaande link om { $amount } te betalen. De instructies verlopen op { $date }.
       *[no] Volg de instructies via de onderstaande link om { $amount } te betalen.
    }
    [microdeposits] Voordat we { $amount } kunnen innen, moet uw bankrekening worden geverifieerd. Staat de kleine teststorting op uw afschrift? Vul de gegevens ervan dan in via de onderstaande link.
   *[unknown] Voordat uw betaling van { $amount } kan worden uitgevoerd, is er nog één stap van u nodig.
}

checkout_failed =
    .subject = Uw betaling aan { $brand } is niet gelukt
    .heading = Uw betaling is niet gelukt
    .body =
        Uw betaling van { $amount } kon niet worden voltooid. Uw bestelling is daardoor niet betaald.
        Wilt u doorgaan, plaats de bestelling dan opnieuw, eventueel met een andere betaalmethode.

charge_failed =
    .subject = Uw betaling aan { $brand } is niet gelukt
    .heading = Uw betaling is niet gelukt
    .body = Uw betaling van { $amount } kon niet worden voltooid. Wilt u uw gegevens controleren of een andere betaalmethode gebruiken?

payment_failed =
    .subject = { $variant ->
        [later] Actie nodig: uw factuur van { $brand } staat nog open
       *[first] Uw betaling aan { $brand } is niet gelukt
    }
    .heading = { $variant ->
        [later] Uw factuur staat nog open
       *[first] Uw betaling is niet gelukt
    }
    .body =
        { $variant ->
            [later] We hebben uw betaling van { $amount } nog steeds niet kunnen innen. We vragen u zo snel mogelijk uw betaalmethode bij te werken of de factuur te betalen. Lukt dat niet, laat het ons dan weten. We helpen u graag.
            [void] Uw eerste betaling van { $amount } kon niet worden voltooid. Wilt u uw betaalgegevens controleren of een andere betaalmethode toevoegen?
            [final] We hebben { $amount } voor de eindfactuur van uw abonnement niet kunnen innen. Wilt u deze via de onderstaande link betalen?
           *[first] We hebben uw betaling van { $amount } niet kunnen innen. Dat komt af en toe voor en is meestal snel opgelost: wilt u controleren of uw betaalmethode nog actueel is?
        }
        { $dated ->
            [yes] We proberen het opnieuw op { $date }.
           *[no] {""}
        }

payment_action_required =
    .subject = { $variant ->
        [bank] Bevestig uw betaling aan { $brand }
       *[unknown] Rond uw betaling aan { $brand } af
    }
    .heading = { $variant ->
        [bank] Bevestig uw betaling
       *[unknown] Rond uw betaling af
    }
    .body = { payment-step }

retry_reminder =
    .subject = We proberen uw betaling aan { $brand } op { $date } opnieuw te innen
    .heading = We proberen uw betaling binnenkort opnieuw te innen
    .body = Op { $date } proberen we opnieuw { $amount } te innen. Zijn uw betaalgegevens gewijzigd? Werk ze dan vóór die datum bij.

invoice_issued =
    .subject = { $number ->
        [none] Uw factuur van { $brand }
       *[other] Uw factuur van { $brand } ({ $number })
    }
    .heading = Uw factuur
    .body = { $dated ->
        [yes] Uw factuur van { $amount } staat klaar. We vragen u deze uiterlijk op { $date } te betalen.
       *[no] Uw factuur van { $amount } staat klaar.
    }

invoice_overdue =
    .subject = De betaaltermijn van uw factuur van { $brand } is verstreken
    .heading = De betaaltermijn van uw factuur is verstreken
    .body =
        De vervaldatum van uw factuur was { $date } en er staat nog { $amount } open.
        Hebt u in de afgelopen dagen betaald? Dan danken we u en kunt u dit bericht als niet verzonden beschouwen.

trial_started =
    .subject = Uw proefperiode bij { $brand } is begonnen
    .heading = Uw proefperiode is begonnen
    .body =
        Welkom bij { $brand }. Uw proefperiode loopt tot { $date }.
        { after-trial }

trial_ending =
    .subject = { $variant ->
        [resume] Uw facturering bij { $brand } wordt op { $date } hervat
       *[other] Uw proefperiode bij { $brand } eindigt op { $date }
    }
    .heading = { $variant ->
        [resume] Uw facturering wordt binnenkort hervat
       *[other] Uw proefperiode eindigt binnenkort
    }
    .body =
        { $variant ->
            [resume] De facturering van uw abonnement wordt op { $date } hervat. U kunt het vóór die datum wijzigen of opzeggen.
           *[other] Uw proefperiode eindigt op { $date }.
                { after-trial }
        }

after-trial = { $variant ->
    [charge] U hebt een betaalmethode opgeslagen, dus uw abonnement loopt daarna door en we schrijven de kosten via die betaalmethode af. Als u vóór die datum opzegt, betaalt u niets.
    [invoice] Uw abonnement loopt daarna door en we sturen u een factuur. Als u vóór die datum opzegt, betaalt u niets.
    [cancel] U hebt geen betaalmethode opgeslagen. Als u er geen toevoegt, eindigt uw abonnement tegelijk met de proefperiode.
    [pause] U hebt geen betaalmethode opgeslagen. Als u er geen toevoegt, wordt uw abonnement aan het einde van de proefperiode gepauzeerd.
    [owe] U hebt geen betaalmethode opgeslagen. Uw abonnement loopt door en er volgt een factuur die u moet betalen. We vragen u daarom een betaalmethode toe te voegen of vóór die datum op te zeggen.
    [cancelled] Uw abonnement eindigt zoals gepland tegelijk met de proefperiode, dus u betaalt niets.
    [free] Uw abonnement loopt daarna door en op die datum bent u niets verschuldigd.
   *[unknown] Om daarna door te gaan hebt u een opgeslagen betaalmethode nodig. Als u vóór die datum opzegt, betaalt u niets.
}

workspace_activated =
    .subject = Uw werkruimte bij { $brand } is klaar
    .heading = Uw werkruimte is klaar
    .body = We hebben uw betaling ontvangen en uw werkruimte bij { $brand } is ingericht. U kunt meteen aan de slag.

portal_link =
    .subject = Uw link om uw abonnement bij { $brand } te beheren
    .heading = Beheer uw abonnement
    .body =
        Hier is de link die u hebt aangevraagd. Deze is 15 minuten geldig en opent uw factuuraccount. Stuur deze e-mail daarom niet door.
        Hebt u de link niet aangevraagd, dan hoeft u niets te doen.

subscription_started =
    .subject = Uw abonnement bij { $brand } is actief
    .heading = Uw abonnement is actief
    .body = { $dated ->
        [yes] Bedankt dat u een abonnement bij { $brand } hebt afgesloten. Uw abonnement wordt op { $date } verlengd.
       *[no] Bedankt dat u een abonnement bij { $brand } hebt afgesloten.
    }

renewal_reminder =
    .subject = Uw abonnement bij { $brand } wordt op { $date } verlengd
    .heading = Uw abonnement wordt binnenkort verlengd
    .body =
        { $certainty ->
            [estimated] Uw abonnement wordt op { $date } verlengd voor naar schatting { $amount }.
            [unknown] Uw abonnement wordt op { $date } verlengd.
           *[exact] Uw abonnement wordt op { $date } verlengd voor { $amount }.
        }
        { $variant ->
            [charge] Wilt u het houden, dan hoeft u niets te doen. U kunt het vóór die datum wijzigen of opzeggen.
            [invoice] We sturen u een factuur ter betaling. U kunt uw abonnement vóór die datum wijzigen of opzeggen.
            [owe] U hebt geen betaalmethode opgeslagen. We vragen u er vóór die datum een toe te voegen of uw abonnement op te zeggen.
           *[unknown] U kunt het vóór die datum wijzigen of opzeggen.
        }

plan_changed =
    .subject = Uw pakket bij { $brand } is gewijzigd
    .heading = Uw pakket is gewijzigd
    .body = Uw abonnement is bijgewerkt. Had u dit niet verwacht? Neem dan contact met ons op.

plan_change_scheduled =
    .subject = Uw pakket bij { $brand } wordt op { $date } gewijzigd
    .heading = Uw pakketwijziging is gepland
    .body = Uw pakket wordt op { $date } gewijzigd. Tot die tijd loopt uw huidige pakket door. Had u dit niet verwacht? Neem dan contact met ons op.

cancellation_scheduled =
    .subject = Uw abonnement bij { $brand } eindigt op { $date }
    .heading = { $variant ->
        [fixed_term] Uw abonnement heeft een einddatum
        [owing] Uw abonnement heeft een einddatum
       *[requested] Uw opzegging is bevestigd
    }
    .body = { $variant ->
        [fixed_term] Uw abonnement loopt tot { $date } en wordt daarna niet verlengd.
        [owing] Uw abonnement eindigt op { $date }.
       *[requested] Uw abonnement eindigt op { $date }. Tot die tijd kunt u het blijven gebruiken, en vóór die datum kunt u zich op elk moment bedenken.
    }

cancellation_reversed =
    .subject = Uw abonnement bij { $brand } loopt door
    .heading = Uw abonnement loopt door
    .body = { $dated ->
        [yes] De geplande beëindiging van uw abonnement gaat niet door. De volgende verlenging is op { $date }.
       *[no] De geplande beëindiging van uw abonnement gaat niet door.
    }

access_ending =
    .subject = Uw abonnement bij { $brand } eindigt op { $date }
    .heading = Uw abonnement eindigt binnenkort
    .body = { $variant ->
        [requested] Zoals afgesproken eindigt uw abonnement op { $date }. Wilt u het houden, dan kunt u dat vóór die datum nog regelen.
       *[other] Zoals afgesproken eindigt uw abonnement op { $date }.
    }

subscription_unpaid =
    .subject = Uw abonnement bij { $brand } is niet betaald
    .heading = Uw abonnement is niet betaald
    .body = We hebben uw betaling niet kunnen innen en proberen het niet automatisch opnieuw. Om uw abonnement weer op orde te brengen, vragen we u uw betaalmethode bij te werken en het openstaande bedrag te betalen.

subscription_paused =
    .subject = Uw abonnement bij { $brand } is gepauzeerd
    .heading = Uw abonnement is gepauzeerd
    .body = { $variant ->
        [payment] Uw abonnement is gepauzeerd, omdat we er geen werkende betaalmethode voor hebben. Wilt u er een toevoegen, zodat het kan worden hervat?
       *[paused] Uw abonnement is gepauzeerd. Het wordt niet verlengd totdat het is hervat.
    }

subscription_resumed =
    .subject = Uw abonnement bij { $brand } is hervat
    .heading = Uw abonnement is hervat
    .body = Uw abonnement loopt weer. Welkom terug.

subscription_ended =
    .subject = Uw abonnement bij { $brand } is beëindigd
    .heading = Uw abonnement is beëindigd
    .body = { $variant ->
        [unpaid] Uw abonnement is beëindigd, omdat we uw betaling niet hebben kunnen innen. U kunt op elk moment opnieuw een abonnement afsluiten.
        [unpaid_covered] Een van uw abonnementen is beëindigd, omdat we de betaling daarvoor niet hebben kunnen innen. U hebt nog een ander abonnement bij ons.
        [covered] Een van uw abonnementen is beëindigd. U hebt nog een ander abonnement bij ons.
       *[ended] Uw abonnement is beëindigd en wordt niet verlengd. Bedankt dat u klant bij ons was. U bent altijd weer welkom.
    }

refund_issued =
    .subject = Uw terugbetaling van { $brand }
    .heading = Uw terugbetaling is onderweg
    .body = We hebben { $amount } terugbetaald via de betaalmethode die u hebt gebruikt. Het bedrag staat meestal binnen 5 tot 10 werkdagen op uw afschrift.

refund_failed =
    .subject = { $variant ->
        [cancelled] Uw terugbetaling van { $brand } is geannuleerd
       *[failed] Uw terugbetaling van { $brand } is niet gelukt
    }
    .heading = { $variant ->
        [cancelled] Uw terugbetaling is geannuleerd
       *[failed] Uw terugbetaling is niet gelukt
    }
    .body = { $variant ->
        [cancelled] We hadden u een terugbetaling van { $amount } aangekondigd, maar deze is inmiddels geannuleerd en u zult deze niet ontvangen. Had u dit niet verwacht? Neem dan contact met ons op.
       *[failed] We hadden u een terugbetaling van { $amount } aangekondigd, maar deze kon niet via uw betaalmethode worden uitgevoerd. Onze excuses. Wilt u contact met ons opnemen, zodat we het bedrag op een andere manier kunnen terugbetalen?
    }

credit_note_issued =
    .subject = Uw creditnota van { $brand }
    .heading = Uw creditnota
    .body = We hebben een creditnota van { $amount } voor u opgesteld.

card_expiring =
    .subject = Uw kaart verloopt vóór uw volgende verlenging bij { $brand }
    .heading = Werk uw kaart bij
    .body = Uw kaart ({ $card }) verloopt voordat uw abonnement op { $date } wordt verlengd. Wilt u uw betaalmethode bijwerken, zodat de verlenging kan doorgaan?

payment_method_updated =
    .subject = Uw betaalmethode bij { $brand } is gewijzigd
    .heading = Uw betaalmethode is gewijzigd
    .body = Uw standaardbetaalmethode is bijgewerkt. Hebt u dit niet zelf gewijzigd? Neem dan contact met ons op.

remark-unpaid = Voor dit abonnement hebt u nog { $amount } te betalen.
remark-paused = De facturering van uw abonnement is gepauzeerd.
remark-paused-until = De facturering van uw abonnement is gepauzeerd tot { $date }.
remark-plan-changed = Uw pakket is gewijzigd, zoals hieronder vermeld.
remark-ends = Uw abonnement eindigt op { $date }.
remark-ended = Uw abonnement is beëindigd en wordt niet verlengd.
remark-cancel = Wilt u uw abonnement opzeggen, gebruik dan de onderstaande link.

greeting = Beste klant,
greeting-named = Beste { $name },
sms-stop = Antwoord STOP om u af te melden.
help = Hebt u vragen? We helpen u graag.
help-link = Neem contact op
footer = Dit is een servicebericht over uw facturering bij { $brand }.
test-banner = Dit is een test. Er is geen echt geld overgemaakt.
test-prefix = [Test]

action-billing = Facturering beheren
action-cancel = Abonnement opzeggen
action-confirm = Betaling bevestigen
action-credit-note = Creditnota downloaden (PDF)
action-instructions = Betaalinstructies bekijken
action-invoice = Factuur bekijken
action-pay = Deze factuur betalen
action-payment-method = Betaalmethode bijwerken
action-pdf = Factuur downloaden (PDF)
action-receipt = Betaalbewijs bekijken
action-request-link = Stuur mij een link
action-subscription = Abonnement beheren
action-verify = Bankrekening verifiëren

label-amount = Bedrag
label-amount-due = Te betalen
label-billed-to = Gefactureerd aan
label-credit-note = Creditnota
label-current-plan = Huidig pakket
label-date-paid = Betaald op
label-invoice = Factuur
label-new-plan = Nieuw pakket
label-next-invoice = Volgende factuur
label-next-payment = Volgende betaling
label-payment-method = Betaalmethode
label-plan = Pakket
label-presentment = In uw valuta
label-previous-plan = Vorig pakket
label-reason = Reden
label-tax-id = Fiscaal nummer
label-separator = {": "}

decline = { $reason ->
    [funds] Onvoldoende saldo, of er is een limiet bereikt
    [expired] De kaart is verlopen
    [details] De kaartgegevens moeten worden gecontroleerd
    [authentication] Uw bank vraagt u de betaling te bevestigen
    [unsupported] Deze kaart kan niet voor deze betaling worden gebruikt
   *[temporary] Een tijdelijk probleem bij de bank
}

card = Kaart
bank-account = Bankrekening
bank-transfer = Bankoverschrijving

interval = { $unit ->
    [day] { $count ->
        [1] per dag
       *[other] per { $count } dagen
    }
    [week] { $count ->
        [1] per week
       *[other] per { $count } weken
    }
    [year] { $count ->
        [1] per jaar
       *[other] per { $count } jaar
    }
   *[month] { $count ->
        [1] per maand
       *[other] per { $count } maanden
    }
}
plan-price = { $price } { $interval }
plan-metered = { $price } per gebruikte eenheid, gefactureerd { $interval }
plan-pack = { $price } per { $size } eenheden, gefactureerd { $interval }
plan-unpriced = Gefactureerd { $interval }
plan-quantity = Aantal: { $quantity }
plan-note = Pakketprijzen zijn vóór kortingen en belasting.
plan-note-tax-included = Pakketprijzen zijn inclusief belasting en vóór kortingen.
plan-note-discounts = Pakketprijzen zijn vóór kortingen.

next-charge = { $certainty ->
    [estimated] { $amount } (geschat) op { $date }
    [unknown] { $date }
   *[exact] { $amount } op { $date }
}

line-unnamed = Aankoop
line-period = { $start } – { $end }
line-quantity = Aantal: { $quantity }
more-lines = Niet alle posten staan hier vermeld. In de totalen zijn ze allemaal meegeteld.
reverse-charge = Btw verlegd: de afnemer draagt de btw af.
total-subtotal = Subtotaal
total-discount = Korting
total-billing-credits = Gebruikstegoed
total-shipping = Verzendkosten
total-tax = Belasting
total-tax-rate = { $name } ({ $percent }%)
total-tax-included = { $tax }, inbegrepen
total-total = Totaal
total-credit-notes = Creditnota’s
total-credit = Verrekend tegoed
total-previous-balance = Vorig saldo
total-carried = Doorgeschoven naar de volgende factuur
total-to-balance = Toegevoegd aan uw tegoed
total-paid = Betaald bedrag

page-open = Ga verder naar Stripe, dat de betalingen voor { $brand } verwerkt.
page-request-link = Om uw account te beschermen stuurt { $brand } een link naar het adres dat deze e-mail heeft ontvangen.
page-link-sent-heading = Kijk in uw inbox
page-link-sent = We sturen een link naar het adres dat de e-mail heeft ontvangen. Deze is 15 minuten geldig. Hebt u er zojuist al een aangevraagd, gebruik dan die link.
page-paid-heading = Deze factuur is al betaald
page-paid = Bedankt. U hoeft verder niets te doen.
page-closed-heading = Er is niets te betalen
page-closed = Deze factuur staat niet meer open.
page-expired-heading = Deze link werkt niet meer
page-expired = Gebruik de link in onze meest recente e-mail, log in op uw account of neem contact met ons op voor een nieuwe link.
page-unavailable-heading = Probeer het opnieuw
page-unavailable = We kunnen deze pagina nu niet openen. Probeer het over een paar minuten opnieuw.
